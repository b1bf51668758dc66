package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// formatVersion rises when an older binary would misread what is stored.
const formatVersion = 1

// MaxPartitions is far above what one cluster gains from.
const MaxPartitions = 64

const (
	controlStream  = "HOUSTON_CONTROL"
	deliveryStream = "HOUSTON_DELIVERIES"
	blobStream     = "HOUSTON_BLOBS"

	formatKey     = "houston.format"
	partitionsKey = "houston.partitions"
	keyCheckKey   = "houston.key_check"
)

var (
	errNewerFormat = errors.New("the streams were written by a newer houston: upgrade this binary")
	errWrongKey    = errors.New("HOUSTON_SECRET_KEY is unset, or is not the key that this deployment was created with")
)

// Layout is the shape of a deployment.
type Layout struct {
	// Replicas and Partitions keep their present values if 0. A new deployment gets one
	// partition, and three replicas on a cluster.
	Replicas   int
	Partitions int
	// KeyCheck identifies the secret key without revealing it.
	KeyCheck string
}

// Init creates the streams, or grows them to the layout. It is safe to repeat, and while ctx
// lasts it waits for a NATS that is still starting or electing.
func Init(ctx context.Context, conn *nats.Conn, want Layout) (Layout, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return want, err
	}
	for {
		layout, err := initOnce(ctx, js, want)
		if !errors.Is(err, ErrUnavailable) || !Pause(ctx, 100*time.Millisecond) {
			return layout, err
		}
	}
}

// unlessFinal marks as [ErrUnavailable] all but JetStream's reasoned refusals.
func unlessFinal(err error) error {
	const codeNoPeers, codeNoLeader = 10005, 10008
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if errors.Is(err, errNewerFormat) || errors.Is(err, errRestoring) || (ok && refusal.ErrorCode != codeNoPeers && refusal.ErrorCode != codeNoLeader) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func initOnce(ctx context.Context, js jetstream.JetStream, want Layout) (Layout, error) {
	have, err := readLayout(ctx, js)
	if err := refuseHalfRestored(ctx, js); err != nil {
		return want, unlessFinal(err)
	}
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		have = Layout{Replicas: defaultReplicas(js.Conn()), Partitions: 1, KeyCheck: want.KeyCheck}
	case err != nil:
		return want, unlessFinal(err)
	}
	want.Replicas, want.Partitions = cmp.Or(want.Replicas, have.Replicas), cmp.Or(want.Partitions, have.Partitions)
	switch {
	case want.KeyCheck != have.KeyCheck:
		return want, errWrongKey
	case want.Partitions < have.Partitions || want.Partitions > MaxPartitions:
		return want, fmt.Errorf("partitions can only be added: ask for %d to %d", have.Partitions, MaxPartitions)
	case err == nil && want == have:
		return want, nil
	}
	for _, config := range streamConfigs(want) {
		try, cancel := context.WithTimeout(ctx, patience)
		_, err := js.CreateOrUpdateStream(try, config)
		cancel()
		if err != nil {
			return want, fmt.Errorf("create stream %s: %w", config.Name, unlessFinal(err))
		}
	}
	return want, nil
}

func defaultReplicas(conn *nats.Conn) int {
	if conn.ConnectedClusterName() != "" {
		return 3
	}
	return 1
}

// streamConfigs lists the control stream last: once it shows a layout, all the rest is there.
func streamConfigs(layout Layout) []jetstream.StreamConfig {
	config := func(name, description string, subjects ...string) jetstream.StreamConfig {
		return jetstream.StreamConfig{
			Name:        name,
			Description: description,
			Subjects:    subjects,
			Storage:     jetstream.FileStorage,
			Replicas:    layout.Replicas,
			AllowDirect: true,
			Metadata:    map[string]string{formatKey: strconv.Itoa(formatVersion)},
		}
	}
	var configs []jetstream.StreamConfig
	for partition := range layout.Partitions {
		number := strconv.Itoa(partition)
		logs := config(partitionStream(partition), "Agent logs and message counts",
			logPrefix+number+".>", countPrefix+number+".*")
		logs.RePublish = &jetstream.RePublish{Source: logPrefix + number + ".>", Destination: livePrefix + number + ".>"}
		logs.AllowAtomicPublish = true
		configs = append(configs, logs)
	}
	control := config(controlStream, "Users, organizations, keys and agents", "houston.control.>")
	control.Metadata[partitionsKey] = strconv.Itoa(layout.Partitions)
	control.Metadata[keyCheckKey] = layout.KeyCheck
	return append(configs,
		config(blobStream, "Large events and files", blobPrefix+">"),
		config(deliveryStream, "Webhook attempts", "houston.delivery.>"),
		control)
}

func readLayout(ctx context.Context, js jetstream.JetStream) (Layout, error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	stream, err := js.Stream(ctx, controlStream)
	if err != nil {
		return Layout{}, err
	}
	config := stream.CachedInfo().Config
	if version, _ := strconv.Atoi(config.Metadata[formatKey]); version > formatVersion {
		return Layout{}, fmt.Errorf("%w (they have format %d, and it reads up to %d)", errNewerFormat, version, formatVersion)
	}
	partitions, err := strconv.Atoi(config.Metadata[partitionsKey])
	if err != nil {
		return Layout{}, fmt.Errorf("stream %s lacks its %s metadata", controlStream, partitionsKey)
	}
	return Layout{Replicas: config.Replicas, Partitions: partitions, KeyCheck: config.Metadata[keyCheckKey]}, nil
}
