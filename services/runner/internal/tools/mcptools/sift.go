package mcptools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxFalseStarts keeps the cost of a text full of unclosed objects in proportion to its length.
const maxFalseStarts = 64

var (
	objectStart = regexp.MustCompile(`\{\s*"`)
	// An answer has its id before its result, or after it.
	answerHead   = regexp.MustCompile(`^\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"id":\s*(\d+),\s*(?:"jsonrpc":\s*"2\.0",\s*)?"(?:result|error)"`)
	resultFirst  = regexp.MustCompile(`^\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"(?:result|error)"`)
	answerTail   = regexp.MustCompile(`"id":\s*(\d+)\s*(?:,\s*"jsonrpc":\s*"2\.0"\s*)?\}\s*$`)
	protocolName = []byte(`"jsonrpc"`)
)

// sift finds the JSON-RPC messages in a line, an event or a body, wherever in it they stand, and
// returns the rest. One inside other JSON, such as a log's record of it, is not a message.
func (n *noise) sift(text []byte) (messages []jsonrpc.Message, rest []byte) {
	if !bytes.Contains(text, protocolName) {
		return nil, text
	}
	taken := 0
	for at, falseStarts := 0, 0; falseStarts < maxFalseStarts; {
		found := objectStart.FindIndex(text[at:])
		if found == nil {
			break
		}
		at += found[0]
		var value json.RawMessage
		if json.NewDecoder(bytes.NewReader(text[at:])).Decode(&value) != nil {
			at, falseStarts = at+1, falseStarts+1
			continue
		}
		if message := decodeMessage(value); message != nil {
			messages, rest, taken = append(messages, message), append(rest, text[taken:at]...), at+len(value)
		}
		at += len(value)
	}
	if len(messages) == 0 {
		if failure := n.brokenAnswer(text); failure != nil {
			return []jsonrpc.Message{failure}, nil
		}
	}
	if rest = append(rest, text[taken:]...); len(bytes.Trim(rest, "[], \r\n")) == 0 {
		rest = nil // It was a batch.
	}
	return messages, rest
}

func decodeMessage(value []byte) jsonrpc.Message {
	if len(value) > maxMessage || !bytes.Contains(value, protocolName) {
		return nil
	}
	message, err := jsonrpc.DecodeMessage(value)
	if response, ok := message.(*jsonrpc.Response); err != nil || ok && response.Result == nil && response.Error == nil {
		return nil
	}
	return message
}

// brokenAnswer fails the call that a text was meant to answer, which would else wait for its timeout.
func (n *noise) brokenAnswer(text []byte) *jsonrpc.Response {
	found := answerHead.FindSubmatch(text)
	if found == nil && resultFirst.Match(text) {
		found = answerTail.FindSubmatch(text[max(0, len(text)-100):])
	}
	if found == nil {
		return nil
	}
	number, _ := strconv.Atoi(string(found[1]))
	id, _ := jsonrpc.MakeID(float64(number)) // Our ids count from 1.
	return failedAnswer(id, n.flaw(text))
}

// flaw says why a text is no answer.
func (n *noise) flaw(text []byte) string {
	if len(text) > maxMessage {
		return fmt.Sprintf("its answer is over %d MiB", maxMessage>>20)
	}
	return "its answer is not valid JSON-RPC: " + n.excerpt(text)
}

// failedAnswer ends one call with its outcome unknown, and spares the session.
func failedAnswer(id jsonrpc.ID, reason string) *jsonrpc.Response {
	return &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: reason}}
}
