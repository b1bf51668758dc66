package backup

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server/archive"
)

func archived(messages ...stored) []byte {
	var part bytes.Buffer
	w := archive.NewWriter(&part)
	for _, message := range messages {
		check(writeEntry(w, message))
	}
	check(w.Close())
	return part.Bytes()
}

func unarchived(part []byte) (messages []stored, err error) {
	for message, err := range readArchive(bytes.NewReader(part)) {
		if err != nil {
			return messages, err
		}
		messages = append(messages, message)
	}
	return messages, nil
}

// A part gives no more bytes than it has, and what it gives is written and read again unchanged.
func FuzzReadArchive(f *testing.F) {
	message := stored{Subject: "houston.log.0", Position: 7, Time: time.Unix(1, 2), Header: []byte("NATS/1.0\r\nA: b\r\n\r\n"), Data: []byte("{}")}
	whole := archived(message, stored{Subject: "a", Position: 9, Time: time.Unix(3, 0)})
	f.Add(whole)
	f.Add(whole[:len(whole)/2])
	f.Fuzz(func(t *testing.T, part []byte) {
		messages, _ := unarchived(part)
		size := 0
		for _, message := range messages {
			size += len(message.Subject) + len(message.Header) + len(message.Data)
		}
		again, err := unarchived(archived(messages...))
		if size > len(part) || err != nil || !slices.EqualFunc(messages, again, func(a, b stored) bool { return reflect.DeepEqual(a, b) }) {
			t.Fatalf("got %+v, and then %+v, %v", messages, again, err)
		}
	})
}
