package eventlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Format is the version of what this binary stores. It rises when an older binary would misread that.
const Format = 2

const subjectRoot = "houston."

var (
	// ErrNewerFormat says that this binary must neither read the streams nor write them.
	ErrNewerFormat = errors.New("the streams were written by a newer houston: upgrade this binary")
	errOlderFormat = errors.New("the streams are from an older houston: back them up, then run this binary's `houston init`, or `houston serve`")

	writeRoot = subjectRoot + "write." + strconv.Itoa(Format) + "."
	pullGroup = "format-" + strconv.Itoa(Format)
)

// WriteSubject is where a message is published to be stored on a subject. The streams listen only
// under their own format's number, so NATS itself refuses any other binary, even one that never
// looks at the format or that slept through the upgrade.
func WriteSubject(stored string) string { return writeRoot + strings.TrimPrefix(stored, subjectRoot) }

// forThisFormat does for a queue what [WriteSubject] does for a stream. Pulls must name the group,
// and MaxWaiting cannot be updated, so another binary cannot put its own settings back.
func forThisFormat(config jetstream.ConsumerConfig) jetstream.ConsumerConfig {
	const natsDefault = 512
	config.PriorityPolicy, config.PriorityGroups = jetstream.PriorityPolicyOverflow, []string{pullGroup}
	config.MaxWaiting = natsDefault + Format
	return config
}

// RefuseNewer takes a format and the number of upgrade steps that it has been through.
func RefuseNewer(format, step int) error {
	if format > Format || step > len(upgradeSteps()) {
		return fmt.Errorf("%w (they have format %d, step %d; it reads up to format %d, step %d)", ErrNewerFormat, format, step, Format, len(upgradeSteps()))
	}
	return nil
}

// refresh notices another secret key, a newer format and added partitions.
func (l *Log) refresh(ctx context.Context) {
	switch layout, err := readLayout(ctx, l.js); {
	case errors.Is(err, ErrNewerFormat):
		l.outdate(err)
	case err == nil && layout.Partitions > l.Partitions():
		l.count.Store(int64(layout.Partitions))
	}
	if keys := l.keys.Load(); keys != nil && errors.Is(keys.refresh(ctx), ErrWrongKey) {
		l.outdate(ErrWrongKey)
	}
}

// WhileCurrent gives a service a context that also ends once the log is [Log.Outdated]. The
// service defers finish on its error, which then says so.
func (l *Log) WhileCurrent(ctx context.Context) (current context.Context, finish func(*error)) {
	current, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(l.outdated, func() {
		slog.Error("stopping", "error", context.Cause(l.outdated))
		cancel()
	})
	// Without this notice, the next look of [Log.EachPartition] finds the same.
	updates, _ := l.conn.Subscribe("$JS.EVENT.ADVISORY.STREAM.UPDATED."+controlStream, func(*nats.Msg) { l.refresh(current) })
	return current, func(err *error) {
		stop()
		cancel()
		_ = updates.Unsubscribe() // It fails only with the connection.
		if cause := context.Cause(l.outdated); cause != nil {
			*err = cause
		}
	}
}

// Outdated ends once the streams have a newer format or an unknown key. Nothing is stored from then on.
func (l *Log) Outdated() context.Context { return l.outdated }
