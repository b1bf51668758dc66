package openai

import (
	"cmp"
	"fmt"
	"strings"
)

// content is what a message or a delta says, in whichever shape the server wrote it.
type content struct{ text, thinking, refusal string }

func (c *content) add(value any) {
	switch value := value.(type) {
	case nil:
	case string:
		c.text += value
	case []any:
		var text, thinking, refusal strings.Builder
		for _, element := range value {
			var part content
			part.add(element)
			text.WriteString(part.text)
			thinking.WriteString(part.thinking)
			refusal.WriteString(part.refusal)
		}
		c.text, c.thinking, c.refusal = c.text+text.String(), c.thinking+thinking.String(), c.refusal+refusal.String()
	case map[string]any:
		c.addPart(value)
	default: // Some servers write a token that looks like a number as one.
		c.text += fmt.Sprint(value)
	}
}

func (c *content) addPart(part object) {
	switch kind := part.text("type"); {
	case strings.Contains(kind, "thinking"), strings.Contains(kind, "reasoning"):
		var inner content
		inner.add([]any{part["thinking"], part["reasoning"], part["text"]})
		c.thinking += inner.text
	case kind == "refusal":
		c.refusal += part.text("refusal")
	case kind == "reference": // Mistral's mark of a source, which has no words.
	case strings.HasSuffix(kind, "text"), part["text"] != nil:
		c.add(part["text"])
	case part["value"] != nil:
		c.add(part["value"])
	default:
		c.text += fmt.Sprintf("[The model sent a part of type %.40q, which is left out.]", cmp.Or(kind, "unknown"))
	}
}
