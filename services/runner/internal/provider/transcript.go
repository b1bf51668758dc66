package provider

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"net/http"
	"slices"

	"github.com/houston/houston/internal/ops/recent"
	"github.com/houston/houston/internal/text/jsonline"
)

// Each request repeats the messages of the one before it, and to encode a message takes far longer than to
// hash and copy it. So the encoding of a transcript is kept under its hash, and the next request adds to that.
var encodings = recent.New[[sha256.Size]byte, List](32 << 20)

const (
	// leastKept is in messages. Most conversations end before they have so many.
	leastKept = 8
	// mostKept is in bytes, and more than the text of any model's window.
	mostKept = 8 << 20
)

// List is the elements of a JSON array, each after a comma.
type List []byte

// Add appends an element.
func Add[T any](list List, element T) (List, error) {
	encoded, err := jsonline.Marshal(element)
	if err != nil {
		return nil, &Error{Cause: Rejected, Detail: "an earlier message is unreadable: " + err.Error()}
	}
	return append(append(list, ','), encoded...), nil
}

// EncodeMessages gives the elements that add appends for each of the messages, by its index. Those must
// depend on nothing but the kind of provider, the dialect, and the messages up to that one.
func EncodeMessages(kind string, dialect Dialect, messages []Message, add func(List, int) (List, error)) (list List, err error) {
	var keys [][sha256.Size]byte
	if len(messages) >= leastKept {
		keys = keysOf(kind, dialect, messages)
	}
	done := len(keys)
	for found := false; done > 0; done-- {
		if list, found = encodings.Take(keys[done-1]); found {
			break
		}
	}
	for i := done; i < len(messages); i++ {
		if list, err = add(list, i); err != nil {
			return nil, err
		}
	}
	if keys != nil && len(list) <= mostKept {
		encodings.Put(keys[len(keys)-1], list, cap(list))
	}
	return slices.Clip(list), nil
}

// keysOf identifies each message together with all before it.
func keysOf(kind string, dialect Dialect, messages []Message) [][sha256.Size]byte {
	keys, hash := make([][sha256.Size]byte, len(messages)), sha256.New()
	f := fields{}.text(kind).number(int(dialect))
	for i, m := range messages {
		f = f.number(int(m.Role)).text(m.Text).flag(m.Blocks != nil).number(len(m.Blocks))
		f = append(f, m.Blocks...).number(len(m.ToolCalls)).number(len(m.Results)).number(len(m.Files))
		for _, call := range m.ToolCalls {
			f = f.text(call.GetId()).text(call.GetName()).text(call.GetArgs())
		}
		for _, result := range m.Results {
			f = f.text(result.GetId()).text(result.GetName()).text(result.GetContent()).flag(result.GetIsError())
		}
		for _, file := range m.Files {
			f = f.text(file.Name).text(file.Caption).text(file.MediaType).text(file.CallID).number(len(file.Data))
		}
		hash.Write(f)
		for _, file := range m.Files {
			hash.Write(file.Data)
		}
		hash.Sum(keys[i][:0])
		f = f[:0]
	}
	return keys
}

// fields are written so that no two sequences of them are alike.
type fields []byte

func (f fields) number(n int) fields     { return binary.AppendUvarint(f, uint64(n)) }
func (f fields) text(text string) fields { return append(f.number(len(text)), text...) }

func (f fields) flag(set bool) fields {
	if set {
		return append(f, 1)
	}
	return append(f, 0)
}

// Array is a field of a request that is encoded already. An SDK would encode it again, several times over.
type Array struct {
	Name  string
	Lists []List
}

// Insert is an SDK's middleware that adds the field to the request's JSON object.
func (a Array) Insert(request *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	object, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	parts := [][]byte{bytes.TrimSuffix(bytes.TrimSpace(object), []byte("}")), []byte(`,"` + a.Name + `":[`)}
	for _, list := range a.Lists {
		if len(parts) == 2 {
			list = bytes.TrimPrefix(list, []byte(","))
		}
		if len(list) > 0 {
			parts = append(parts, list)
		}
	}
	body := bytes.Join(append(parts, []byte("]}")), nil)
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return next(request)
}
