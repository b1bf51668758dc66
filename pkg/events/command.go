package events

import (
	"cmp"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// AttachmentPath is where an attachment is in its scope's workspace.
func AttachmentPath(file *eventsv1.Attachment) string { return "attachments/" + file.GetName() }

// OutputSchema is the JSON Schema that a turn's result must fit, or "".
func OutputSchema(command *eventsv1.Started) string {
	return cmp.Or(command.GetMission().GetOutputSchema(), command.GetSettings().GetOutputSchema())
}
