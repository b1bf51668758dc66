package eventlog

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// MaxPartitions is far above what one cluster gains from.
const MaxPartitions = 64

const (
	controlStream  = "HOUSTON_CONTROL"
	deliveryStream = "HOUSTON_DELIVERIES"
	blobStream     = "HOUSTON_BLOBS"

	formatKey     = "houston.format"
	stepKey       = "houston.step"
	partitionsKey = "houston.partitions"
	keyCheckKey   = "houston.key_check"
)

// Layout is the shape of a deployment.
type Layout struct {
	// Replicas and Partitions keep their present values if 0. A new deployment gets one
	// partition, and three replicas on a cluster.
	Replicas   int
	Partitions int
	// KeyCheck identifies the secret key without revealing it.
	KeyCheck string
	// Format is that of the streams, and Step the last upgrade step that they have been through.
	Format, Step int
}

// streamConfigs lists the control stream last: once it shows a layout, all the rest is there.
func streamConfigs(layout Layout) []jetstream.StreamConfig {
	config := func(name, description string, subjects ...string) jetstream.StreamConfig {
		for i, stored := range subjects {
			subjects[i] = WriteSubject(stored)
		}
		return jetstream.StreamConfig{
			Name:             name,
			Description:      description,
			Subjects:         subjects,
			SubjectTransform: &jetstream.SubjectTransformConfig{Source: writeRoot + ">", Destination: subjectRoot + ">"},
			Storage:          jetstream.FileStorage,
			Replicas:         layout.Replicas,
			AllowDirect:      true,
			Metadata:         map[string]string{formatKey: strconv.Itoa(Format)},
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
	control := config(controlStream, "Users, organizations, keys and agents", "houston.control.>", keyringSubject)
	control.Metadata[partitionsKey] = strconv.Itoa(layout.Partitions)
	control.Metadata[stepKey] = strconv.Itoa(layout.Step)
	if layout.Step < keyringStep {
		control.Metadata[keyCheckKey] = layout.KeyCheck
	}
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
	number := func(key string) int {
		value, _ := strconv.Atoi(config.Metadata[key]) // Zero stands for none.
		return max(value, 0)
	}
	layout := Layout{
		Replicas: config.Replicas, Partitions: number(partitionsKey), KeyCheck: config.Metadata[keyCheckKey], Format: number(formatKey), Step: number(stepKey),
	}
	if err := RefuseNewer(layout.Format, layout.Step); err != nil {
		return Layout{}, err
	}
	if layout.Partitions == 0 {
		return Layout{}, fmt.Errorf("stream %s lacks its %s metadata", controlStream, partitionsKey)
	}
	return layout, nil
}

// withKeyCheck leaves the check empty only for a deployment whose first `init` was cut short.
func (l *Log) withKeyCheck(ctx context.Context, layout Layout) (Layout, error) {
	stored, err := l.readRing(ctx)
	if errors.Is(err, ErrNotFound) {
		return layout, nil
	}
	layout.KeyCheck = stored.KeyCheck
	return layout, err
}
