package messagejson_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/text/messagejson"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// filler sets random fields, and notes which.
type filler struct {
	*rand.Rand
	set map[protoreflect.FullName]bool
}

func (f filler) fill(message protoreflect.Message, depth int) {
	nanos := pick[int32](f.Rand, 0, 1, 1000, 120_000_000, 123_456_000, 999_999_999)
	switch known := message.Interface().(type) {
	case *timestamppb.Timestamp:
		known.Seconds, known.Nanos = pick[int64](f.Rand, 0, -1, 1_800_000_000, -62_135_596_800, 253_402_300_799), nanos
		return
	case *durationpb.Duration:
		sign := pick[int32](f.Rand, 1, -1)
		known.Seconds, known.Nanos = int64(sign)*pick[int64](f.Rand, 0, 3, 315_576_000_000), sign*nanos
		return
	}
	fields := message.Descriptor().Fields()
	for _, i := range f.Perm(fields.Len()) {
		field := fields.Get(i)
		if depth > 6 || f.IntN(3) == 0 || (field.ContainingOneof() != nil && message.WhichOneof(field.ContainingOneof()) != nil) {
			continue
		}
		f.set[field.FullName()] = true
		switch {
		case field.IsMap():
			for entries := message.Mutable(field).Map(); f.IntN(3) > 0; {
				entries.Set(f.value(field.MapKey(), protoreflect.Value{}, depth).MapKey(), f.value(field.MapValue(), entries.NewValue(), depth))
			}
		case field.IsList():
			for list := message.Mutable(field).List(); f.IntN(2) > 0; {
				list.Append(f.value(field, list.NewElement(), depth+1))
			}
		default:
			message.Set(field, f.value(field, message.NewField(field), depth))
		}
	}
}

func (f filler) value(field protoreflect.FieldDescriptor, blank protoreflect.Value, depth int) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.MessageKind:
		f.fill(blank.Message(), depth+1)
		return blank
	case protoreflect.StringKind:
		return protoreflect.ValueOf(pick(f.Rand, "", "a", "{", "[", "a longer text that is plain", "\"\\\n\r\t\b\f\x00\x1f\x7f<&>", "é\u2028\ufffd🚀 and more"))
	case protoreflect.BytesKind:
		return protoreflect.ValueOf(pick(f.Rand, nil, []byte{}, []byte{0xff}, []byte{0xfb, 0xff, 0xfe, 0}))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(pick(f.Rand, true, false))
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(pick[protoreflect.EnumNumber](f.Rand, 0, 1, 2, 99, -1))
	case protoreflect.Uint32Kind:
		return protoreflect.ValueOf(pick[uint32](f.Rand, 0, 1, math.MaxUint32))
	case protoreflect.Uint64Kind:
		return protoreflect.ValueOf(pick[uint64](f.Rand, 0, 1, math.MaxUint64))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(pick(f.Rand, 0, math.Copysign(0, -1), 0.7, 1e21, 1e-9, math.NaN(), math.Inf(1), math.Inf(-1)))
	}
	panic("teach this test the kind of " + field.FullName())
}

func (f filler) requireAllSet(t *testing.T, message protoreflect.MessageDescriptor, seen map[protoreflect.FullName]bool) {
	if seen[message.FullName()] || message.IsMapEntry() || message.FullName().Parent() == "google.protobuf" {
		return
	}
	seen[message.FullName()] = true
	for i := range message.Fields().Len() {
		if field := message.Fields().Get(i); !f.set[field.FullName()] {
			t.Errorf("no event had %s", field.FullName())
		} else if field.Message() != nil {
			f.requireAllSet(t, field.Message(), seen)
		}
	}
}

func TestEveryFieldOfAnEventIsWrittenAsProtojsonWritesIt(t *testing.T) {
	f := filler{rand.New(rand.NewPCG(1, 2)), map[protoreflect.FullName]bool{}}
	for range 1500 {
		event := &eventsv1.Event{}
		f.fill(event.ProtoReflect(), 0)
		ours, err := messagejson.Append([]byte("kept"), event)
		theirs, _ := protojson.Marshal(event)
		var got, want any
		if err != nil || string(ours[:4]) != "kept" || json.Unmarshal(ours[4:], &got) != nil || json.Unmarshal(theirs, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s, %v\nwant %s", ours, err, theirs)
		}
	}
	f.requireAllSet(t, (&eventsv1.Event{}).ProtoReflect().Descriptor(), map[protoreflect.FullName]bool{})
}

// requireSameReading reports whether the data was read without protojson.
func requireSameReading(t *testing.T, data []byte, kind proto.Message) bool {
	t.Helper()
	got, want := kind.ProtoReflect().New().Interface(), kind.ProtoReflect().New().Interface()
	err, refusal := messagejson.Unmarshal(data, got), protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, want)
	if (err == nil) != (refusal == nil) || (err == nil && !proto.Equal(got, want)) {
		t.Fatalf("%q gave %v (%v), want %v (%v)", data, got, err, want, refusal)
	}
	return messagejson.ReadUsual(data, kind.ProtoReflect().New().Interface())
}

func TestWhatIsWrittenOrDamagedIsReadAsProtojsonReadsIt(t *testing.T) {
	f, usual := filler{rand.New(rand.NewPCG(3, 4)), map[protoreflect.FullName]bool{}}, 0
	const messages = 600
	for range messages {
		message := pick[proto.Message](f.Rand, &eventsv1.Event{}, &workerv1.WriteRequest{})
		f.fill(message.ProtoReflect(), 3)
		data, _ := pick(f.Rand, messagejson.Append, protojson.MarshalOptions{Multiline: true}.MarshalAppend)(nil, message)
		if requireSameReading(t, data, message) {
			usual++
		}
		for range 20 {
			at := f.IntN(len(data))
			noise := pick(f.Rand, "", `"`, `\`, ",", ":", "{", "}", "[", "]", "0", "-", "e", " ", "\n", "\xff", "null", `\ud800`)
			requireSameReading(t, slices.Concat(data[:at], []byte(noise), data[at+f.IntN(2):]), message)
		}
	}
	if usual < messages/2 {
		t.Errorf("protojson read %d of %d messages", messages-usual, messages)
	}
}

func FuzzUnmarshal(f *testing.F) {
	for _, seed := range []string{
		``, `{} x`, `{"turn":0,"turn":1}`, `{"text":"a","thinking":"b"}`, `{"turn":1,}`, `{"turn":01}`, `{"turn":"+1"}`, `{"turn":4294967296}`, `{"turn":1e2}`,
		`{"mission_id":"a","later":[{}]}`, `{"text":null}`, `{"text":"\ud83d\ude80\/"}`, `{"text":"\ud83d"}`, `{"text":"\x"}`, `{"te\u0078t":"a"}`,
		`{"time":"2026-01-01T00:00:00.5+01:00","ended":{"status":"STATUS_FAILED","mission":{"metadata":{"a":"1","a":"2"}}}}`,
		`{"started":{"idempotency":{"keyHash":"-_8=","requestHash":"AA=="},"settings":{"temperature":0.5}}}`,
		strings.Repeat(`{"before":[`, 20) + strings.Repeat(`]}`, 20),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { requireSameReading(t, data, &eventsv1.Event{}) })
}

func TestWhatCouldNotBeReadBackIsRefused(t *testing.T) {
	for name, message := range map[string]proto.Message{
		"a text":      &eventsv1.Event{Body: &eventsv1.Event_Text{Text: "\xff"}},
		"a map's key": &eventsv1.Mission{Metadata: map[string]string{"\xc3": ""}},
		"a time":      &eventsv1.Event{Time: &timestamppb.Timestamp{Seconds: math.MaxInt64}},
		"a duration":  &eventsv1.ToolEnded{Duration: &durationpb.Duration{Seconds: 1, Nanos: -1}},
	} {
		if data, err := messagejson.Append(nil, message); err == nil {
			t.Errorf("%s gave %s", name, data)
		}
	}
}

func BenchmarkAStep(b *testing.B) {
	event := &eventsv1.Event{
		OperationId: "0123456789abcdef0123456789abcdef", Number: 7, Time: timestamppb.Now(), MissionId: "0123456789abcdef0123456789abcdef", Turn: 1, Seq: 4,
		Body: &eventsv1.Event_ToolEnded{ToolEnded: &eventsv1.ToolEnded{Id: "call", Name: "work", Content: `"done"`, Duration: durationpb.New(1234567)}},
	}
	for name, write := range map[string]func([]byte, proto.Message) ([]byte, error){"ours": messagejson.Append, "protojson": protojson.MarshalOptions{}.MarshalAppend} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = write(make([]byte, 0, 512), event)
			}
		})
	}
}
