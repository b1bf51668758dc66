// Package messagejson writes and reads what protojson does, several times as fast: it looks at a generated
// type once, and not for each message. Each step of each turn passes through it.
package messagejson

import (
	"reflect"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// shape is where a generated struct keeps its message's fields.
type shape struct {
	members []member
	byName  map[string]*field
}

// member is a field of the struct: one of the message's, or a oneof with its cases.
type member struct {
	index int
	field *field
	cases map[reflect.Type]*field
}

type field struct {
	protoreflect.FieldDescriptor
	// key is its name in JSON, quoted and with the colon.
	key    string
	member int
	// wrapper is set in a oneof.
	wrapper reflect.Type
}

var shapes sync.Map // reflect.Type → *shape

func shapeOf(message reflect.Value) *shape {
	found, known := shapes.Load(message.Type())
	if !known {
		found, _ = shapes.LoadOrStore(message.Type(), newShape(message.Type().Elem()))
	}
	return found.(*shape)
}

func newShape(of reflect.Type) *shape {
	s := &shape{byName: map[string]*field{}}
	fields := reflect.New(of).Interface().(proto.Message).ProtoReflect().Descriptor().Fields()
	for goField := range of.Fields() {
		m := member{index: goField.Index[0]}
		for i := range fields.Len() {
			described := fields.Get(i)
			f := &field{FieldDescriptor: described, key: strconv.Quote(described.JSONName()) + ":", member: m.index}
			if oneof := described.ContainingOneof(); oneof != nil && string(oneof.Name()) == goField.Tag.Get("protobuf_oneof") {
				if f.wrapper = wrapperOf(of, f); m.cases == nil {
					m.cases = map[reflect.Type]*field{}
				}
				m.cases[f.wrapper], s.byName[described.JSONName()] = f, f
			} else if strings.Contains(goField.Tag.Get("protobuf"), ",name="+string(described.Name())+",") {
				m.field, s.byName[described.JSONName()] = f, f
			}
		}
		if goField.IsExported() {
			s.members = append(s.members, m)
		}
	}
	return s
}

// wrapperOf sets a oneof's case in a blank message, to see its type.
func wrapperOf(message reflect.Type, f *field) reflect.Type {
	blank := reflect.New(message)
	reflected := blank.Interface().(proto.Message).ProtoReflect()
	reflected.Set(f.FieldDescriptor, reflected.NewField(f.FieldDescriptor))
	return blank.Elem().Field(f.member).Elem().Type().Elem()
}

// isWellKnown is true of the messages that have a form of their own in JSON.
func isWellKnown(message protoreflect.MessageDescriptor) bool {
	return strings.HasPrefix(string(message.FullName()), "google.protobuf.")
}
