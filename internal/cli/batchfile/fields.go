package batchfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/text/duration"
	"github.com/houston/houston/internal/text/instant"
	"github.com/houston/houston/pkg/api"
)

const (
	fieldNames = "input, title, scope, mode, model, effort, startAt, metadata.KEY or id"
	// These are the API's limits, in characters and in bytes.
	maxTitle, maxModel = 1000, 256
)

// Fields are what a row says. ID names the row, and is not sent. Metadata is JSON with its keys in order, or empty.
type Fields struct{ ID, Input, Title, Scope, Mode, Model, Effort, StartAt, Metadata string }

// metadataKey is the key in a name such as metadata.ticket.
func metadataKey(name string) (key string, isOne bool) {
	prefix, key, isOne := strings.Cut(name, ".")
	return strings.TrimSpace(key), isOne && fold(prefix) == "metadata"
}

// fill gives a row the texts under some names, which [checkNames] has passed. An empty text is no metadata.
func fill(names, texts []string) (fields Fields, err error) {
	metadata := api.Metadata{}
	for i, name := range names {
		if _, isKey := metadataKey(name); !isKey && name != "" {
			*fields.field(name) = texts[i]
		}
	}
	if fields.Metadata != "" {
		if err := metadata.UnmarshalJSON([]byte(fields.Metadata)); err != nil {
			return fields, err
		}
	}
	for i, name := range names {
		if key, isKey := metadataKey(name); isKey && texts[i] != "" {
			metadata[key] = texts[i]
		}
	}
	if fields.Metadata = ""; len(metadata) > 0 {
		encoded, _ := json.Marshal(metadata) // It has only strings.
		fields.Metadata = string(encoded)
	}
	return fields, nil
}

// field finds a field by its name in a file, or returns nil.
func (f *Fields) field(name string) *string {
	switch fold(name) {
	case "id", "key":
		return &f.ID
	case "input":
		return &f.Input
	case "title":
		return &f.Title
	case "scope":
		return &f.Scope
	case "mode":
		return &f.Mode
	case "model":
		return &f.Model
	case "effort":
		return &f.Effort
	case "startat", "start_at", "start-at", "start at":
		return &f.StartAt
	case "metadata":
		return &f.Metadata
	}
	return nil
}

// checkNames refuses a header, or an object's keys, that would lose some of a row.
func checkNames(names []string, noun string) error {
	var given Fields
	var faults []string
	keys := map[string]*string{}
	for _, name := range names {
		field := given.field(name)
		if key, isKey := metadataKey(name); isKey {
			keys[key] = cmp.Or(keys[key], new(string))
			field = keys[key]
		}
		switch {
		case field == nil:
			faults = append(faults, fmt.Sprintf("unknown %s %.40q", noun, name))
		case *field != "":
			return fmt.Errorf("two %ss that mean the same, %q and %q", noun, *field, name)
		default:
			*field = name
		}
	}
	if given.Input == "" {
		faults = slices.Insert(faults, 0, fmt.Sprintf(`no %s "input"`, noun))
	}
	if len(faults) > 0 {
		return fmt.Errorf("%s (want %s)", strings.Join(faults[:min(len(faults), maxFaults)], ", "), fieldNames)
	}
	return nil
}

func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

// tidy takes out the differences that mean nothing to the API, so that they make no new key.
func (f Fields) tidy() Fields {
	f.ID, f.Title, f.Model = strings.TrimSpace(f.ID), strings.TrimSpace(f.Title), strings.TrimSpace(f.Model)
	f.Mode, f.Effort = fold(f.Mode), fold(f.Effort)
	if at, err := instant.Parse(f.StartAt); err == nil {
		f.StartAt = at.Format(time.RFC3339Nano)
	} else if length, err := duration.Parse(f.StartAt); err == nil {
		f.StartAt = length.String()
	}
	f.StartAt = strings.TrimSpace(f.StartAt)
	return f
}

// Request is the row's start, with the defaults for what the row leaves empty. A length of time counts from now.
func (f Fields) Request(defaults api.StartRequest) api.StartRequest {
	r := defaults
	r.Input, r.Title, r.Scope = f.Input, cmp.Or(f.Title, r.Title), cmp.Or(f.Scope, r.Scope)
	r.Mode, r.Model, r.Effort = cmp.Or(f.Mode, r.Mode), cmp.Or(f.Model, r.Model), cmp.Or(f.Effort, r.Effort)
	if f.Metadata != "" {
		_ = r.Metadata.UnmarshalJSON([]byte(f.Metadata)) // It makes a new map, of what Parse has checked.
		for key, value := range defaults.Metadata {
			r.Metadata[key] = cmp.Or(r.Metadata[key], value)
		}
	}
	if f.StartAt != "" {
		r.StartAt.Time, _, _ = instant.ParseFrom(time.Now(), f.StartAt) // Parse has checked it.
	}
	return r
}

// Key is the row's Idempotency-Key in the batch with that name, which may be empty. The defaults are
// not in it, so that a run with other flags is refused and doubles nothing. A change to how it is
// made would double every batch that is run again after an upgrade.
func (r Row) Key(batch string) string {
	identity := r.Fields
	if r.ID != "" {
		identity = Fields{ID: r.ID}
	}
	hash := sha256.New()
	for _, part := range []string{strings.TrimSpace(batch), identity.ID, identity.Input, identity.Title, identity.Scope, identity.Mode, identity.Model, identity.Effort} {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	_, _ = io.WriteString(hash, identity.StartAt+identity.Metadata) // A row with neither keeps the key that it always had.
	return fmt.Sprintf("batch-%s-%d", hex.EncodeToString(hash.Sum(nil)[:16]), r.occurrence)
}

// KnownEffort reports whether an effort is empty, or one that the API would not ignore.
func KnownEffort(effort string) bool {
	effort = fold(effort)
	return effort == "" || effort == "max" || slices.Contains(directory.Efforts, effort)
}

// check refuses what the API would, as far as that can be told without it.
func check(r api.StartRequest) error {
	switch {
	case strings.TrimSpace(r.Input) == "":
		return errors.New("the input is empty")
	case !slices.Contains([]string{"", "execute", "plan", "auto"}, fold(r.Mode)):
		return fmt.Errorf("invalid mode %.40q (want execute|plan|auto)", r.Mode)
	case !KnownEffort(r.Effort):
		return fmt.Errorf("invalid effort %.40q (want %s)", r.Effort, strings.Join(directory.Efforts, "|"))
	case !r.StartAt.IsZero() && r.WhenBusy == api.Interrupt:
		return errors.New("a row with a start time is queued, so it cannot interrupt")
	case len(r.Scope) > api.MaxScope:
		return fmt.Errorf("the scope is over %d bytes", api.MaxScope)
	case utf8.RuneCountInString(r.Title) > maxTitle:
		return fmt.Errorf("the title is over %d characters", maxTitle)
	case len(r.Model) > maxModel:
		return fmt.Errorf("the model is over %d bytes", maxModel)
	}
	if err := r.Metadata.Check(); err != nil {
		return err
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // As the client sends it.
	if err := encoder.Encode(r); err != nil || body.Len() <= api.MaxBody {
		return err
	}
	return errors.New("the row is over 1 MiB as JSON")
}
