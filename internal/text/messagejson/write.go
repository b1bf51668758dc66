package messagejson

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Append adds a generated proto3 message to data. It fails for a string that is not UTF-8, and a time that is out of range.
func Append(data []byte, message proto.Message) ([]byte, error) {
	w := writer{data: data}
	w.message(reflect.ValueOf(message))
	return w.data, w.err
}

type writer struct {
	data []byte
	err  error
}

func (w *writer) put(text string) { w.data = append(w.data, text...) }

// separate goes before each item of an object or a list.
func (w *writer) separate() {
	if last := w.data[len(w.data)-1]; last != '{' && last != '[' {
		w.put(",")
	}
}

func (w *writer) message(message reflect.Value) {
	w.put("{")
	if !message.IsNil() {
		for _, m := range shapeOf(message).members {
			value, of := message.Elem().Field(m.index), m.field
			if isUnset(value) {
				continue
			} else if m.cases != nil {
				wrapper := value.Elem().Elem()
				value, of = wrapper.Field(0), m.cases[wrapper.Type()]
			}
			w.separate()
			w.put(of.key)
			w.field(of, value)
		}
	}
	w.put("}")
}

func isUnset(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Slice, reflect.Map:
		return value.Len() == 0
	case reflect.Float32, reflect.Float64:
		return math.Float64bits(value.Float()) == 0
	}
	return value.IsZero()
}

func (w *writer) field(of *field, value reflect.Value) {
	switch {
	case value.Kind() == reflect.Map:
		keys := value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		w.put("{")
		for _, key := range keys {
			w.separate()
			w.text(fmt.Sprint(key))
			w.put(":")
			w.value(of.MapValue(), value.MapIndex(key))
		}
		w.put("}")
	case of.IsList():
		w.put("[")
		for i := range value.Len() {
			w.separate()
			w.value(of.FieldDescriptor, value.Index(i))
		}
		w.put("]")
	default:
		w.value(of.FieldDescriptor, value)
	}
}

func (w *writer) value(of protoreflect.FieldDescriptor, value reflect.Value) {
	if of.Kind() == protoreflect.MessageKind {
		w.nested(of.Message(), value)
		return
	}
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.String:
		w.text(value.String())
	case reflect.Bool:
		w.data = strconv.AppendBool(w.data, value.Bool())
	case reflect.Slice:
		w.data = append(base64.StdEncoding.AppendEncode(append(w.data, '"'), value.Bytes()), '"')
	case reflect.Uint32:
		w.data = strconv.AppendUint(w.data, value.Uint(), 10)
	case reflect.Uint64:
		w.data = append(strconv.AppendUint(append(w.data, '"'), value.Uint(), 10), '"')
	case reflect.Int64:
		w.data = append(strconv.AppendInt(append(w.data, '"'), value.Int(), 10), '"')
	case reflect.Int32:
		w.integer(of.Enum(), value.Int())
	default:
		w.float(value.Float(), value.Type().Bits())
	}
}

func (w *writer) text(text string) {
	if !utf8.ValidString(text) {
		w.err = errors.New("a string is not UTF-8")
	}
	w.data = json.AppendEscape(w.data, text, 0)
}

func (w *writer) integer(enum protoreflect.EnumDescriptor, number int64) {
	if enum != nil {
		if known := enum.Values().ByNumber(protoreflect.EnumNumber(number)); known != nil {
			w.text(string(known.Name()))
			return
		}
	}
	w.data = strconv.AppendInt(w.data, number, 10)
}

func (w *writer) float(number float64, bits int) {
	if text := strconv.FormatFloat(number, 'g', -1, bits); math.IsNaN(number) || math.IsInf(number, 0) {
		w.text(strings.NewReplacer("+Inf", "Infinity", "Inf", "Infinity").Replace(text))
	} else {
		w.put(text)
	}
}

// nested leaves protobuf's own types to protojson, but for the usual times and durations.
func (w *writer) nested(described protoreflect.MessageDescriptor, value reflect.Value) {
	if !isWellKnown(described) {
		w.message(value)
		return
	}
	message := value.Interface().(proto.Message)
	if at, is := message.(*timestamppb.Timestamp); is && at.IsValid() {
		w.data = at.AsTime().AppendFormat(append(w.data, '"'), time.RFC3339)
		w.data = w.data[:len(w.data)-len("Z")]
		w.fraction(at.GetNanos(), `Z"`)
	} else if took, is := message.(*durationpb.Duration); is && took.IsValid() && took.AsDuration() >= 0 {
		w.data = strconv.AppendInt(append(w.data, '"'), took.GetSeconds(), 10)
		w.fraction(took.GetNanos(), `s"`)
	} else if data, err := protojson.Marshal(message); err != nil {
		w.err = err
	} else {
		w.data = append(w.data, data...)
	}
}

// fraction has 0, 3, 6 or 9 digits.
func (w *writer) fraction(nanos int32, then string) {
	if nanos != 0 {
		digits := strconv.Itoa(1e9 + int(nanos))[1:]
		w.put(".")
		w.put(strings.TrimSuffix(strings.TrimSuffix(digits, "000"), "000"))
	}
	w.put(then)
}
