package provider

import (
	"encoding/base64"
	"slices"
	"strings"
)

// File is an image or a PDF that the model is shown in its own form.
type File struct {
	// CallID is that of the result which has it, in a Tools message.
	CallID string
	Name   string
	// Caption stands before the file, and tells the model which it is.
	Caption   string
	MediaType string
	Data      []byte
	// Tokens is about how many it takes.
	Tokens int
}

// IsImage is false for a PDF.
func (f File) IsImage() bool { return strings.HasPrefix(f.MediaType, "image/") }

// Base64 is the file's data.
func (f File) Base64() string { return base64.StdEncoding.EncodeToString(f.Data) }

// URL is a data URL.
func (f File) URL() string { return "data:" + f.MediaType + ";base64," + f.Base64() }

// FilesOf returns the files of one call's result or, for "", those that are no result's.
func (m Message) FilesOf(callID string) []File {
	return slices.DeleteFunc(slices.Clone(m.Files), func(f File) bool { return f.CallID != callID })
}

// Files returns those of all messages.
func (r Request) Files() (files []File) {
	for _, m := range r.Messages {
		files = append(files, m.Files...)
	}
	return files
}

// resultFilesNote keeps a model from taking what a tool returned for the user's word.
const resultFilesNote = "[This is no message from the user. It holds what your last tool calls returned.]"

// withFilesAfterResults moves the files of tools' results to the user's next message, or to one of their own.
func withFilesAfterResults(messages []Message) []Message {
	moved := make([]Message, 0, len(messages))
	var held []File
	for i, m := range messages {
		switch m.Role {
		case Tools:
			held, m.Files = slices.Clone(m.Files), nil
			for j := range held {
				held[j].CallID = ""
			}
		case User:
			m.Files, held = append(held, m.Files...), nil
		}
		moved = append(moved, m)
		if len(held) > 0 && (i+1 == len(messages) || messages[i+1].Role != User) {
			moved, held = append(moved, Message{Role: User, Text: resultFilesNote, Files: held}), nil
		}
	}
	return moved
}
