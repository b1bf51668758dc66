package worker

import (
	"cmp"
	"encoding/json"
	"errors"
	"go/token"
	"io/fs"
	"reflect"
	"slices"

	"github.com/houston/houston/internal/gen/workerv1"
)

const (
	maxCauses    = 16
	maxCauseJSON = 16 << 10
)

// ErrStopped says that the turn has left this worker: it is suspended, canceled, or another worker's. Return it.
var ErrStopped = errors.New("the turn has left this worker")

// These match, by [errors.Is], the failures of their type.
var (
	// ErrOutcomeUnknown says that a step was cut short, and may or may not have taken effect.
	ErrOutcomeUnknown = &Failure{Type: "OutcomeUnknown"}
	// ErrStepTimeout says that an idempotent step passed its [Timeout].
	ErrStepTimeout = &Failure{Type: "StepTimeout"}
	// ErrSignalTimeout says that no signal came in time.
	ErrSignalTimeout = &Failure{Type: "SignalTimeout"}
	// ErrSteered says that a message ended a [Steerable] wait. [Turn.Messages] has it.
	ErrSteered = &Failure{Type: "Steered"}
	// ErrDelegateFailed says that a child mission did not complete.
	ErrDelegateFailed = &Failure{Type: "DelegateFailed"}
)

// Failure is the stored error of a step or a wait. The error that a step returned is gone, but [errors.Is] still finds
// those that it wrapped by their type and message, and [errors.As] makes them again from their exported fields.
type Failure struct {
	// Type is the name of the first exported type among the error and those that it wraps, or else Error.
	Type    string
	Message string

	causes []cause
}

type cause struct {
	Type    string          `json:"type"`
	Message string          `json:"message"`
	Fields  json.RawMessage `json:"fields,omitempty"`
}

func (f *Failure) Error() string { return cmp.Or(f.Message, f.Type) }

// Is serves [errors.Is].
func (f *Failure) Is(target error) bool {
	if other, ok := target.(*Failure); ok {
		return other.Type == f.Type && (other.Message == "" || other.Message == f.Message)
	}
	return slices.ContainsFunc(f.causes, func(c cause) bool {
		return c.Type == reflect.TypeOf(target).String() && c.Message == target.Error()
	})
}

// As serves [errors.As].
func (f *Failure) As(target any) bool {
	wanted := reflect.TypeOf(target).Elem().String()
	return slices.ContainsFunc(f.causes, func(c cause) bool { return c.Type == wanted && json.Unmarshal(c.Fields, target) == nil })
}

// chain lists an error and those that it wraps, outermost first.
func chain(err error) []error {
	errs := []error{err}
	for i := 0; i < len(errs) && len(errs) < maxCauses; i++ {
		if joined, ok := errs[i].(interface{ Unwrap() []error }); ok {
			errs = append(errs, joined.Unwrap()...)
		} else if wrapped := errors.Unwrap(errs[i]); wrapped != nil {
			errs = append(errs, wrapped)
		}
	}
	return errs[:min(len(errs), maxCauses)]
}

func typeName(err error) string {
	for _, link := range chain(err) {
		kind := reflect.TypeOf(link)
		if kind.Kind() == reflect.Pointer {
			kind = kind.Elem()
		}
		if failure, ok := link.(*Failure); ok { //nolint:errorlint // Each link is looked at by itself.
			return failure.Type
		} else if token.IsExported(kind.Name()) {
			return kind.Name()
		}
	}
	return "Error"
}

// describe is a failed mission's error.
func describe(err error) string { return typeName(err) + ": " + err.Error() }

func storedFailure(err error) *workerv1.Failure {
	var causes []cause
	for _, link := range chain(err) {
		c := cause{Type: reflect.TypeOf(link).String(), Message: clip(link.Error(), maxMessage)}
		if fields, err := encode(link); err == nil && len(fields) <= maxCauseJSON {
			c.Fields = json.RawMessage(fields)
		}
		causes = append(causes, c)
	}
	// A file's errors match these by a method, which is lost.
	for _, standard := range []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission} {
		if errors.Is(err, standard) {
			causes = append(causes, cause{Type: reflect.TypeOf(standard).String(), Message: standard.Error()})
		}
	}
	details, _ := encode(causes) // It holds only strings and JSON.
	return &workerv1.Failure{Type: clip(typeName(err), maxName), Message: clip(err.Error(), maxMessage), Details: details}
}

func failureError(stored *workerv1.Failure) error {
	if stored == nil {
		return nil
	}
	failure := &Failure{Type: stored.GetType(), Message: stored.GetMessage()}
	_ = json.Unmarshal([]byte(stored.GetDetails()), &failure.causes) // A wait's failure has none.
	return failure
}

type notFoundError string

func (e notFoundError) Error() string { return string(e) }

func (notFoundError) Unwrap() error { return fs.ErrNotExist }

func refusedError(refused *workerv1.Refusal) error {
	if refused == nil {
		return nil
	} else if refused.GetNotFound() {
		return notFoundError(refused.GetMessage())
	}
	return errors.New(refused.GetMessage())
}
