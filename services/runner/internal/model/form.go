package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/houston/houston/services/runner/internal/media"
	"github.com/houston/houston/services/runner/internal/provider"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// form is how one file is shown: whole, or else in words.
type form struct {
	*file
	whole provider.File
	cost  load
	// warning tells the caller what the words lack.
	words, warning string
	// hasText says that the model gets the file's text, in either form.
	hasText bool
}

// after extends the identity of the forms before this one.
func (f form) after(before string) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %s %d %s", before, f.whole.MediaType, len(f.whole.Data), f.words))
	return fmt.Sprintf("%x", hash[:16])
}

const whyRefused = "the model's server refused it"

// formsOf fits the files of one message into a request's limits, and into half of the window.
func (l *loop) formsOf(ctx context.Context, files []*file, withheld withholding) ([]form, error) {
	forms, room := make([]form, len(files)), l.window()/2
	var used load
	for i, f := range files {
		c, err := l.read(ctx, f)
		if err == nil && c.data == nil && l.obstacle(c, used, room) == "" {
			delete(l.contents, f.key())
			c, err = l.read(ctx, f)
		}
		if err != nil {
			return nil, err
		}
		if why := l.obstacle(c, used, room); why != "" {
			c.data, forms[i] = nil, l.inWords(f, c, why, (room-used.tokens)/(len(files)-i))
			used.tokens += estimate(forms[i].words)
		} else {
			whole := provider.File{Name: cmp.Or(f.GetName(), f.tool), Caption: f.caption(), MediaType: c.mediaType, Data: c.data, Tokens: c.cost.tokens}
			used, forms[i] = used.plus(c.cost), form{file: f, whole: whole, cost: c.cost, hasText: c.text != ""}
		}
		// A file that is refused keeps its place, or else the next would take that and be refused in turn.
		forms[i] = l.unlessRefused(forms[i], c, withheld)
	}
	return forms, nil
}

// unlessRefused takes out of a form what the server has refused, or is suspected to.
func (l *loop) unlessRefused(shown form, c *content, withheld withholding) form {
	known, suspected := l.transcript.album.refused[shown.key()], withheld.of(shown.key())
	switch omitted := max(known, suspected); {
	case omitted == omitAll:
		shown = unseen(shown.file, whyRefused)
	case omitted == omitOwnForm && shown.whole.Data != nil:
		shown = l.inWords(shown.file, c, whyRefused, c.cost.tokens)
	default:
		return shown
	}
	if known >= suspected { // The caller was told then.
		shown.warning = ""
	}
	return shown
}

// unseen tells the model and the caller why a file is not shown.
func unseen(f *file, why string) form {
	return form{file: f, words: "[You cannot see this file: " + why + ".]", warning: fmt.Sprintf("The model was not shown %s: %s.", f.title(), why)}
}

// obstacle says why a file cannot be shown whole after others of its message, or is "".
func (l *loop) obstacle(c *content, used load, room int) string {
	switch total := used.plus(c.cost); {
	case c.mediaType != media.PDF && c.flaw != "":
		return string(c.flaw)
	case c.mediaType == "":
		return "it is text"
	case c.isImage() && l.request.Dialect.Has(provider.NoImages):
		return string(errNoImages)
	case !c.isImage() && l.request.Dialect.Has(provider.NoPDFs):
		return "this model takes no PDFs"
	case total.excess() != "":
		return total.excess()
	// The estimate of an image is too rough to keep the only one from a small model.
	case total.tokens > room && (!c.isImage() || used.files > 0):
		return "there is no room for it in the model's context window"
	}
	return ""
}

// inWords gives as much of a file's text as there are tokens for, or says why the model gets nothing.
func (l *loop) inWords(f *file, c *content, why string, tokens int) form {
	isPDF := c.mediaType == media.PDF
	if c.text == "" {
		if isPDF && c.flaw != "" {
			why += ", and " + string(c.flaw)
		}
		return unseen(f, why)
	}
	readsOn := f.path() != "" && slices.ContainsFunc(l.kit.Tools, func(t tool.Tool) bool { return t.Name == "read_file" })
	if readsOn {
		tokens = min(tokens, maxResult/bytesPerToken)
	}
	text := firstTokens(c.text, max(tokens, minResult/bytesPerToken))
	shown := form{file: f, words: "<file>\n" + text + "\n</file>", hasText: true}
	extent := "the text"
	if cut := len(text) < len(c.text) || c.partial; cut && readsOn {
		shown.words += fmt.Sprintf("\n[There is more. Call read_file with offset %d to go on.]", len(text))
	} else if cut {
		shown.words += "\n[There is more, which you cannot see.]"
		shown.warning = fmt.Sprintf("The model was shown only the beginning of %s: it is too long for an agent with no file tools.", f.title())
		extent = "the beginning of the text"
	}
	if isPDF {
		shown.words = "[You get only the text of this PDF: " + why + ".]\n" + shown.words
		shown.warning = fmt.Sprintf("The model was shown only %s of %s: %s.", extent, f.title(), why)
	}
	return shown
}
