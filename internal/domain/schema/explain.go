package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const maxReasons = 5

func errRemote(url string) error {
	return fmt.Errorf("it refers to %.100q, and may refer only to its own parts, such as #/$defs/name", strings.TrimPrefix(url, "houston:///"))
}

func explainSchema(err error) error {
	if remote, is := errors.AsType[*jsonschema.LoadURLError](err); is {
		return errRemote(remote.URL)
	}
	if wrong, is := errors.AsType[*jsonschema.SchemaValidationError](err); is {
		if invalid, is := errors.AsType[*jsonschema.ValidationError](wrong.Err); is {
			return errors.New(reasons(invalid))
		}
	}
	return fmt.Errorf("%.300s", strings.ReplaceAll(err.Error(), location, ""))
}

// reasons names the first few faults, in an order that does not change from run to run.
func reasons(invalid *jsonschema.ValidationError) string {
	found := faults(nil, invalid, nil, message.NewPrinter(language.English))
	slices.Sort(found)
	if found = slices.Compact(found); len(found) > maxReasons {
		found = append(found[:maxReasons], fmt.Sprintf("and %d more", len(found)-maxReasons))
	}
	return strings.Join(found, "; ")
}

// maxFaults bounds those that are put into words, each of which may quote much of the schema.
const maxFaults = 1000

func faults(found []string, invalid *jsonschema.ValidationError, above []string, printer *message.Printer) []string {
	path := invalid.InstanceLocation
	if len(path) == 0 {
		path = above
	}
	causes := invalid.Causes
	switch fault := invalid.ErrorKind.(type) {
	case *kind.Format:
		if metered, is := errors.AsType[*jsonschema.ValidationError](fault.Err); is {
			causes = metered.Causes
		} else { // The library's words begin with the whole value.
			return append(found, fmt.Sprintf("%snot a valid %s: %.200v", at(path), fault.Want, fault.Err))
		}
	case *kind.Pattern:
		return append(found, fmt.Sprintf("%s%.40q does not match the pattern %.200s", at(path), fault.Got, fault.Want))
	case *kind.AdditionalProperties:
		slices.Sort(fault.Properties)
	case *kind.Contains, *kind.MinContains, *kind.PropertyNames:
		causes = nil
	}
	if len(causes) == 0 {
		return append(found, fmt.Sprintf("%s%.300s", at(path), invalid.ErrorKind.LocalizedString(printer)))
	}
	for _, cause := range causes {
		if len(found) < maxFaults {
			found = faults(found, cause, path, printer)
		}
	}
	return found
}

func at(path []string) string {
	if len(path) == 0 {
		return ""
	}
	return fmt.Sprintf("at %.120q: ", "/"+strings.Join(path, "/"))
}
