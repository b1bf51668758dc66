package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/upgrade"
	"github.com/houston/houston/internal/testkit/natstest"
)

const blobs, attempts = "HOUSTON_BLOBS", "HOUSTON_DELIVERIES"

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// deployment is a log, and a plain JetStream client that shares no code with a backup.
type deployment struct {
	*store.Log
	t  testing.TB
	js jetstream.JetStream
}

func deploy(t testing.TB, cluster *natstest.Cluster) deployment {
	log := cluster.Log()
	return deployment{log, t, must(jetstream.New(log.Conn))}
}

func (d deployment) stream(name string) jetstream.Stream {
	return must(d.js.Stream(d.t.Context(), name))
}

func (d deployment) publish(subject string, size int) uint64 {
	message := &nats.Msg{Subject: layout.WriteSubject(subject), Header: nats.Header{"mixed-Case": {"a", "b"}}, Data: make([]byte, size)}
	_, _ = rand.Read(message.Data)
	return must(d.js.PublishMsg(d.t.Context(), message)).Sequence
}

// dump has an entry for each position that was given out, which is nil for a hole.
func (d deployment) dump(name string) (messages []*jetstream.RawStreamMsg) {
	stream := d.stream(name)
	for position := range stream.CachedInfo().State.LastSeq {
		message, err := stream.GetMsg(d.t.Context(), position+1)
		if !errors.Is(err, jetstream.ErrMsgNotFound) {
			check(err)
		}
		messages = append(messages, message)
	}
	return messages
}

func (d deployment) save() string {
	path := filepath.Join(d.t.TempDir(), "houston.zip")
	must(Save(d.t.Context(), d.Log, path))
	return path
}

func restore(t testing.TB, path string, cluster *natstest.Cluster) deployment {
	file := must(Open(path))
	defer file.Close()
	check(file.Verify())
	_, err := file.Restore(t.Context(), must(Begin(t.Context(), cluster.Connect(), file.Layout(0))), natstest.Key(t))
	check(err)
	return deploy(t, cluster)
}

func TestEveryPositionComesBackWithItsHoles(t *testing.T) {
	t.Parallel()
	for _, nodes := range [][2]int{{1, 3}, {3, 1}} {
		t.Run(fmt.Sprintf("from %d to %d", nodes[0], nodes[1]), func(t *testing.T) {
			t.Parallel()
			ctx, from, target := t.Context(), natstest.Start(t, nodes[0]), natstest.Start(t, nodes[1])
			must(upgrade.Init(ctx, from.Connect(), layout.Layout{Partitions: 2}, natstest.Key(t)))
			source := deploy(t, from)
			// Holes come first, last and in between, in more than one page. One stream is only holes.
			for range 6 {
				source.publish("houston.blob.gone", 10)
				source.publish("houston.blob.kept", 512<<10)
				source.publish("houston.delivery.gone", 10)
				source.publish("houston.count.1.org", 0)
			}
			last := source.publish("houston.blob.gone", 10)
			check(source.stream(blobs).Purge(ctx, jetstream.WithPurgeSubject("houston.blob.gone")))
			check(source.stream(attempts).Purge(ctx))

			restored := restore(t, source.save(), target)
			for _, node := range target.Servers {
				if held := must(node.NATS().Jsz(nil)).Messages; held != 13 { // With the key ring.
					t.Errorf("the restore returned when %s had %d messages", node.NATS().Name(), held)
				}
			}
			for _, name := range []string{blobs, attempts, "HOUSTON_LOG_0", "HOUSTON_LOG_1"} {
				// Any replica may answer a get, so each side's is given time to apply the last change.
				for deadline := time.Now().Add(time.Minute); !reflect.DeepEqual(source.dump(name), restored.dump(name)); {
					if time.Now().After(deadline) {
						t.Fatalf("%s differs", name)
					}
				}
			}
			if blob, delivery := restored.publish("houston.blob.new", 1), restored.publish("houston.delivery.new", 1); blob != last+1 || delivery != 7 {
				t.Errorf("new messages got positions %d and %d, which were given out before", blob, delivery)
			}
		})
	}
}

// writerFunc lets a test act while a backup is being written.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestWhatReplacedADeletedMessageIsCopiedToo(t *testing.T) {
	t.Parallel()
	source := deploy(t, natstest.Start(t, 1))
	source.publish("houston.delivery.copied-first", 512<<10)
	old := source.publish("houston.blob.old", 10)
	var saved bytes.Buffer
	replace := sync.OnceFunc(func() {
		source.publish("houston.blob.new", 10)
		check(source.stream(blobs).DeleteMsg(t.Context(), old))
	})
	must(write(t.Context(), source.Log, writerFunc(func(data []byte) (int, error) {
		replace()
		return saved.Write(data)
	})))
	got := restore(t, saveBytes(t, saved.Bytes()), natstest.Start(t, 1)).dump(blobs)
	if len(got) != 2 || got[0] != nil || got[1].Subject != "houston.blob.new" {
		t.Errorf("got %+v", got)
	}
}

func TestOfBackupsToOneFileOnlyOneSucceeds(t *testing.T) {
	t.Parallel()
	source, path := deploy(t, natstest.Start(t, 1)), filepath.Join(t.TempDir(), "houston.zip")
	source.publish("houston.blob.x", 512<<10)
	failures := make([]error, 4)
	var saving sync.WaitGroup
	for i := range failures {
		saving.Go(func() { _, failures[i] = Save(t.Context(), source.Log, path) })
	}
	saving.Wait()
	if refused := strings.Count(fmt.Sprint(failures), "replaces nothing"); refused != len(failures)-1 || !slices.Contains(failures, nil) {
		t.Errorf("got %v", failures)
	}
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) != 1 {
		t.Errorf("they left %v", left)
	}
}

func TestQueueResumesAtItsFirstUnfinishedJob(t *testing.T) {
	t.Parallel()
	ctx, source := t.Context(), deploy(t, natstest.Start(t, 1))
	for range 4 {
		source.publish("houston.delivery.x", 1)
	}
	join := func(d deployment) <-chan jetstream.Msg {
		must((&jobs.Worker{Queue: "workers", Lease: time.Hour}).Join(ctx, d.Deliveries, "houston.delivery.>"))
		queue := must(d.js.Consumer(ctx, attempts, "workers"))
		return must(queue.Fetch(int(queue.CachedInfo().NumPending), jetstream.FetchPriorityGroup(queue.CachedInfo().Config.PriorityGroups[0]))).Messages()
	}
	taken := join(source)
	check((<-taken).DoubleAck(ctx))
	check((<-taken).DoubleAck(ctx))
	var offered []uint64
	for job := range join(restore(t, source.save(), natstest.Start(t, 1))) {
		offered = append(offered, must(job.Metadata()).Sequence.Stream)
	}
	if !slices.Equal(offered, []uint64{3, 4}) {
		t.Errorf("got the jobs at %v", offered)
	}
}

// A server on a slow disk would otherwise take a chunk for a stalled restore, on every try.
func TestChunksStaySmallHoweverWellTheyCompress(t *testing.T) {
	t.Parallel()
	source, target := deploy(t, natstest.Start(t, 1)), natstest.Start(t, 1)
	for range 4 * 64 {
		source.publish("houston.blob.empty", 0)
	}
	watcher := target.Connect()
	chunks := must(watcher.SubscribeSync("$JS.SNAPSHOT.RESTORE." + blobs + ".*"))
	check(watcher.Flush())
	restore(t, source.save(), target)
	check(watcher.Flush())
	if count, _, _ := chunks.Pending(); count < 5 {
		t.Errorf("256 messages and their end went in %d chunks", count)
	}
}

func TestRestoreThatWasCutShortKeepsServicesOutAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	ctx, source, target := t.Context(), deploy(t, natstest.Start(t, 1)), natstest.Start(t, 1)
	source.publish("houston.blob.x", 10)
	path := source.save()
	file := must(Open(path))
	defer file.Close()
	half := must(Begin(ctx, target.Connect(), file.Layout(0)))
	for _, stream := range file.Streams[:len(file.Streams)-1] {
		check(half.create(ctx, stream.Contents, file.messages(stream)))
	}
	target.Restart(0)

	_, refused := upgrade.Init(ctx, target.Connect(), file.Layout(0), natstest.Key(t))
	briefly, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	if _, err := store.Open(briefly, target.Connect()); err == nil || !strings.Contains(fmt.Sprint(refused), "was cut short") {
		t.Errorf("Open gave %v, and Init %v", err, refused)
	}
	if got := restore(t, path, target).dump(blobs); !reflect.DeepEqual(got, source.dump(blobs)) {
		t.Errorf("got %+v", got)
	}
	if _, err := Begin(ctx, target.Connect(), file.Layout(0)); !errors.Is(err, ErrNotEmpty) {
		t.Errorf("a third restore: %v", err)
	}
}

func saveBytes(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "houston.zip")
	check(os.WriteFile(path, content, 0o600))
	return path
}

// read returns all that a restore would load, unless it would refuse the file.
func read(path string) (manifest Manifest, messages []stored, err error) {
	file, err := Open(path)
	if err != nil {
		return manifest, nil, err
	}
	defer file.Close()
	if err := file.Verify(); err != nil {
		return manifest, nil, err
	}
	for _, stream := range file.Streams {
		for message, err := range file.messages(stream) {
			messages = append(messages, must(message, err))
		}
	}
	return file.Manifest, messages, nil
}

func TestNoDamageGoesUnnoticed(t *testing.T) {
	t.Parallel()
	source := deploy(t, natstest.Start(t, 1))
	source.publish("houston.blob.x", 50)
	source.publish("houston.delivery.x", 50)
	path := source.save()
	whole := must(os.ReadFile(path))
	manifest, messages, err := read(path)
	if err != nil || len(messages) != 3 { // The third is the key ring.
		t.Fatal(messages, err)
	}
	file := must(os.OpenFile(path, os.O_WRONLY, 0))
	defer file.Close()
	for i := range int64(len(whole)) {
		must(file.WriteAt([]byte{whole[i] ^ 1<<(i%8)}, i))
		// Some of a zip file's bytes, such as its dates, mean nothing to a restore.
		if gotManifest, got, err := read(path); err == nil && (!reflect.DeepEqual(gotManifest, manifest) || !reflect.DeepEqual(got, messages)) {
			t.Errorf("a flipped bit in byte %d changed the backup unnoticed", i)
		}
		must(file.WriteAt(whole[i:i+1], i))
	}
	for size := int64(len(whole)) - 1; size >= 0; size-- {
		check(file.Truncate(size))
		if _, _, err := read(path); !strings.Contains(fmt.Sprint(err), "cut short") {
			t.Errorf("cut to %d bytes: %v", size, err)
		}
	}
}

func TestOtherArchivesAreRefused(t *testing.T) {
	t.Parallel()
	for manifest, want := range map[string]string{
		`{"houstonBackup": 2, "streams": {}}`:                      "newer houston",
		`{"houstonBackup": 1, "streamFormat": 99}`:                 "newer houston",
		`{"name": "another program's"}`:                            "not a houston backup",
		`{"houstonBackup": 1, "partitions": 1, "streams": [null]}`: "not a houston backup",
	} {
		var content bytes.Buffer
		archive := zip.NewWriter(&content)
		must(io.WriteString(must(archive.Create(manifestName)), manifest))
		check(archive.Close())
		if _, err := Open(saveBytes(t, content.Bytes())); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", manifest, err, want)
		}
	}
}

// BenchmarkSaveAndRestore takes messages of 512 random bytes from one server, onto one and onto three.
func BenchmarkSaveAndRestore(b *testing.B) {
	const messages = 20_000
	source := deploy(b, natstest.Start(b, 1))
	for range messages {
		source.publish("houston.count.0.org", 512)
	}
	path := source.save()
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			source.save()
		}
		b.ReportMetric(float64(b.N*messages)/b.Elapsed().Seconds(), "messages/s")
	})
	for _, nodes := range []int{1, 3} {
		b.Run(fmt.Sprint("restore onto ", nodes), func(b *testing.B) {
			for b.Loop() {
				restore(b, path, natstest.Start(b, nodes))
			}
			b.ReportMetric(float64(b.N*messages)/b.Elapsed().Seconds(), "messages/s")
		})
	}
}
