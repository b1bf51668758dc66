package pools

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"
)

// A message over piece bytes would not pass a stock max_payload. Its headers say where its sender
// keeps it, and the receiver fetches it a piece at a time, so that neither floods the other.
const (
	piece       = 512 << 10
	headerKept  = "Houston-Kept"
	headerSize  = "Houston-Size"
	keptAtMost  = 30 * time.Second
	pieceWithin = 2 * time.Second
)

// Ask sends a question, and waits a while for its answer, which [Open] reads. A large question gets longer.
func Ask(ctx context.Context, conn *nats.Conn, subject string, question proto.Message, wait time.Duration) (*nats.Msg, error) {
	packed, err := pack(conn, question)
	if err != nil {
		return nil, err
	}
	defer packed.forget()
	ctx, cancel := context.WithTimeout(ctx, wait+time.Duration(Size(packed.msg)/piece)*time.Second/2)
	defer cancel()
	packed.msg.Subject = subject
	return conn.RequestMsgWithContext(ctx, packed.msg)
}

// Answer replies to [Ask]. If that fails, the question is asked again. kept reports whether the answer is
// still in memory, as a large one is until it has been fetched.
func Answer(conn *nats.Conn, asked *nats.Msg, answer proto.Message) (kept func() bool) {
	packed, err := pack(conn, answer)
	if err == nil {
		_ = asked.RespondMsg(packed.msg)
	}
	keeping := packed.keeping
	return func() bool { return keeping != nil && keeping.Err() == nil }
}

type parcel struct {
	msg *nats.Msg
	// keeping lasts while a large message can be fetched, and forget ends it.
	keeping context.Context
	forget  func()
}

func pack(conn *nats.Conn, message proto.Message) (parcel, error) {
	data, err := proto.Marshal(message)
	if err != nil || len(data) <= piece {
		return parcel{msg: &nats.Msg{Data: data}, forget: func() {}}, err
	}
	keeping, forget := context.WithTimeout(context.Background(), keptAtMost)
	kept, err := conn.Subscribe(conn.NewInbox(), func(asked *nats.Msg) {
		from, _ := strconv.Atoi(string(asked.Data)) // Only Open asks.
		_ = asked.Respond(data[from:min(from+piece, len(data))])
		if from+piece >= len(data) {
			forget()
		}
	})
	if err != nil {
		forget()
		return parcel{}, err
	}
	context.AfterFunc(keeping, func() { _ = kept.Unsubscribe() })
	return parcel{&nats.Msg{Header: nats.Header{headerKept: {kept.Subject}, headerSize: {strconv.Itoa(len(data))}}}, keeping, forget}, nil
}

// Size is how many bytes [Open] will load.
func Size(msg *nats.Msg) int {
	size, _ := strconv.Atoi(msg.Header.Get(headerSize)) // A small message has none.
	return max(size, len(msg.Data))
}

// Open reads a question or an answer.
func Open(ctx context.Context, conn *nats.Conn, msg *nats.Msg, into proto.Message) error {
	data := msg.Data
	if size := Size(msg); size > len(data) {
		for data = make([]byte, 0, size); len(data) < size; {
			soon, cancel := context.WithTimeout(ctx, pieceWithin)
			next, err := conn.RequestWithContext(soon, msg.Header.Get(headerKept), []byte(strconv.Itoa(len(data))))
			if cancel(); err != nil {
				return errors.New("the sender of a large message has gone: " + err.Error())
			}
			data = append(data, next.Data...)
		}
	}
	return proto.Unmarshal(data, into)
}
