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
			why := reasons(invalid)
			// Generators still write these two forms of earlier drafts, with no "$schema".
			if strings.Contains(why, `/items": got array`) {
				why += `; for a tuple write "prefixItems", or add "$schema": "http://json-schema.org/draft-07/schema#"`
			} else if strings.Contains(why, `imum": got boolean`) {
				why += `; write the bound itself, as in "exclusiveMinimum": 0`
			}
			return errors.New(why)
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
		} else if example := formatExamples[fault.Want]; example != "" {
			return append(found, fmt.Sprintf("%snot a valid %s, such as %s", at(path), fault.Want, example))
		} else { // The library's words begin with the whole value.
			return append(found, fmt.Sprintf("%snot a valid %s: %.200v", at(path), fault.Want, fault.Err))
		}
	case *kind.Pattern:
		return append(found, fmt.Sprintf("%s%.40q does not match the pattern %.200s", at(path), fault.Got, fault.Want))
	case *kind.AdditionalProperties:
		slices.Sort(fault.Properties)
	case *kind.AnyOf, *kind.OneOf:
		// A branch of another type, such as the null of an optional field, is not the one that was meant.
		if meant := slices.DeleteFunc(slices.Clone(causes), func(branch *jsonschema.ValidationError) bool { return mistyped(branch, len(path)) }); len(meant) > 0 {
			causes = meant
		}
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

// formatExamples take the place of the library's words, such as "less than 9 characters long", which do not tell what is missing.
var formatExamples = map[string]string{
	"date-time": "2030-01-31T09:30:00Z, with its seconds and offset",
	"time":      "09:30:00Z, with its seconds and offset",
	"duration":  "P1DT2H30M, in whole numbers",
}

// mistyped reports whether all that is wrong is the type of the value at that depth.
func mistyped(invalid *jsonschema.ValidationError, depth int) bool {
	switch fault := invalid.ErrorKind.(type) {
	case *kind.Type:
		return len(invalid.InstanceLocation) <= depth
	case *kind.Format:
		metered, is := errors.AsType[*jsonschema.ValidationError](fault.Err)
		return is && len(invalid.InstanceLocation) <= depth && mistyped(metered, depth)
	}
	return len(invalid.Causes) == 1 && mistyped(invalid.Causes[0], depth)
}

func at(path []string) string {
	if len(path) == 0 {
		return ""
	}
	return fmt.Sprintf("at %.120q: ", "/"+strings.Join(path, "/"))
}
