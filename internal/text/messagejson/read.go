package messagejson

import (
	"bytes"
	"encoding/base64"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Beyond these, protojson does all the reading. A large message is mostly text, which it reads as fast.
const usualSize, usualDepth = 1 << 20, 16

// Unmarshal reads a generated proto3 message, and leaves out the fields that it does not know. It
// reads only the form that [Append] writes, so protojson judges whatever else it is given.
func Unmarshal(data []byte, message proto.Message) error {
	if proto.Reset(message); len(data) <= usualSize && readUsual(data, message) {
		return nil
	}
	return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, message)
}

func readUsual(data []byte, message proto.Message) bool {
	r := reader{rest: data}
	read := r.message(reflect.ValueOf(message))
	r.skipSpace()
	return read && len(r.rest) == 0
}

// reader's methods report whether they found the usual form.
type reader struct {
	rest  []byte
	depth int
}

func (r *reader) skipSpace() {
	for len(r.rest) > 0 && (r.rest[0] == ' ' || r.rest[0] == '\n' || r.rest[0] == '\r' || r.rest[0] == '\t') {
		r.rest = r.rest[1:]
	}
}

func (r *reader) take(sign byte) bool {
	if r.skipSpace(); len(r.rest) == 0 || r.rest[0] != sign {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

// items reads an object or a list.
func (r *reader) items(open, closing byte, item func() bool) bool {
	if r.depth++; r.depth > usualDepth || !r.take(open) {
		return false
	}
	for first := true; !r.take(closing); first = false {
		if (!first && !r.take(',')) || !item() {
			return false
		}
	}
	r.depth--
	return true
}

// token gives a string with its quotes, a number or a word, and nothing if none comes next.
func (r *reader) token() (token []byte) {
	r.skipSpace()
	end := 0
	if len(r.rest) > 0 && r.rest[0] == '"' {
		for end = 1; end < len(r.rest) && r.rest[end] != '"'; end++ {
			if r.rest[end] == '\\' {
				end++
			}
		}
		end++
	} else {
		end = bytes.IndexAny(r.rest, ",]} \n\r\t")
	}
	if end > 0 && end <= len(r.rest) {
		token, r.rest = r.rest[:end], r.rest[end:]
	}
	return token
}

// quoted gives what is between a token's quotes, as it is written.
func quoted(token []byte) (_ []byte, is bool) {
	if len(token) < 2 || token[0] != '"' {
		return nil, false
	}
	return token[1 : len(token)-1], true
}

func (r *reader) message(message reflect.Value) bool {
	fields := shapeOf(message).byName
	seen := make([]int, 0, 16)
	return r.items('{', '}', func() bool {
		name, _ := quoted(r.token())
		of := fields[string(name)]
		if of == nil || slices.Contains(seen, of.member) || !r.take(':') {
			return false
		}
		seen = append(seen, of.member)
		value := message.Elem().Field(of.member)
		if of.wrapper != nil {
			wrapper := reflect.New(of.wrapper)
			value.Set(wrapper)
			value = wrapper.Elem().Field(0)
		}
		return r.field(of, value)
	})
}

func (r *reader) field(of *field, value reflect.Value) bool {
	switch {
	case value.Kind() == reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		return r.items('{', '}', func() bool {
			key, item := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
			if key.Kind() != reflect.String || !r.value(of.MapKey(), key) || value.MapIndex(key).IsValid() || !r.take(':') || !r.value(of.MapValue(), item) {
				return false
			}
			value.SetMapIndex(key, item)
			return true
		})
	case of.IsList():
		return r.items('[', ']', func() bool {
			value.Grow(1)
			value.SetLen(value.Len() + 1)
			return r.value(of.FieldDescriptor, value.Index(value.Len()-1))
		})
	}
	return r.value(of.FieldDescriptor, value)
}

func (r *reader) value(of protoreflect.FieldDescriptor, value reflect.Value) bool {
	if value.Kind() == reflect.Pointer {
		value.Set(reflect.New(value.Type().Elem()))
	}
	if of.Kind() == protoreflect.MessageKind && !isWellKnown(of.Message()) {
		return r.message(value)
	}
	token := r.token()
	inner, isQuoted := quoted(token)
	switch into := reflect.Indirect(value); of.Kind() {
	case protoreflect.MessageKind:
		return isQuoted && protojson.Unmarshal(token, value.Interface().(proto.Message)) == nil
	case protoreflect.StringKind:
		return isQuoted && setText(into, token)
	case protoreflect.BoolKind:
		into.SetBool(string(token) == "true")
		return into.Bool() || string(token) == "false"
	case protoreflect.BytesKind:
		decoded, err := base64.StdEncoding.AppendDecode([]byte{}, inner)
		into.SetBytes(decoded)
		return isQuoted && err == nil && !bytes.ContainsAny(inner, "\r\n")
	case protoreflect.EnumKind:
		known := of.Enum().Values().ByName(protoreflect.Name(inner))
		if known != nil {
			into.SetInt(int64(known.Number()))
		}
		return known != nil
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind:
		if isQuoted {
			token = inner
		}
		number, err := strconv.ParseUint(string(token), 10, into.Type().Bits())
		into.SetUint(number)
		return err == nil && (token[0] != '0' || len(token) == 1)
	case protoreflect.DoubleKind:
		number, err := strconv.ParseFloat(string(token), 64)
		into.SetFloat(number)
		return err == nil && json.Valid(token)
	}
	return false
}

func setText(into reflect.Value, token []byte) bool {
	plain := true
	for _, c := range token {
		plain = plain && c != '\\' && c >= ' '
	}
	if plain {
		into.SetString(string(token[1 : len(token)-1]))
		return utf8.Valid(token)
	}
	var text string
	err := json.Unmarshal(token, &text)
	into.SetString(text)
	return err == nil && !strings.ContainsRune(text, utf8.RuneError) // That may stand for what protojson refuses.
}
