package provider

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/houston/houston/internal/config"
)

// Dialect is a set of quirks: the ways in which one server's requests must differ from the usual.
// With none, a request is what the most servers take.
type Dialect uint32

// The quirks. The table below says who has each.
const (
	// Alternating puts a message of the assistant's between tool results and the user's next.
	Alternating Dialect = 1 << iota
	// CompletionTokens names the limit on output max_completion_tokens.
	CompletionTokens
	// ShortCallIDs makes every call's id nine letters and digits.
	ShortCallIDs
	// ReasoningEverywhere gives reasoning_content to the assistant's messages that have none.
	ReasoningEverywhere
	// UnsignedCalls marks the calls that another model made, which have no signature.
	UnsignedCalls
	// LooseThinking sends thinking back whatever the instructions and tools have become.
	LooseThinking
	// ThinkingBudget asks for effort as a number of tokens.
	ThinkingBudget
	// MaxEffort has no level between high and max.
	MaxEffort
	// NoImages and NoPDFs are told by servers that would drop such a file without a word.
	NoImages
	NoPDFs
	// filesAfterResults puts the files of tools' results in a message of the user's.
	filesAfterResults
	// schemaBesideTools says that a model can still call tools while its answer is held to a schema.
	schemaBesideTools
	// NoOutputSchema leaves the form of the answer to the model.
	NoOutputSchema
	noStreamOptions
	noEffort
	noSummary
	noEncryptedReasoning
	noCacheMark
	// plainHistory sends back only text and calls.
	plainHistory
)

// Lasting is the quirks that belong to a server, and not to one conversation on it.
const Lasting = ^(plainHistory | NoOutputSchema)

const (
	chat      = config.KindOpenAIChat
	responses = config.KindOpenAI
	messages  = config.KindAnthropic
)

// unknown matches the ways in which servers say that they do not take a field.
func unknown(field string) string {
	return `(unsupported (parameter|field)|unrecognized (request argument supplied|key|field)s?|unknown (parameter|field|name)|not support parameter)\W+(` + field + `)|` +
		`(` + field + `)\W+(is (not supported|unsupported|not allowed)|extra inputs)`
}

// quirks has a row for each quirk in each format. A row applies from the first request if known
// matches "HOST MODEL", and otherwise once the server has sent an error that refusal matches.
// The model package has a transcript or a test of each.
var quirks = []struct {
	quirk          Dialect
	kinds          []string
	known, refusal *regexp.Regexp
	// omits are the request's fields that are left out.
	omits []string
}{
	// Mistral's rule, wherever its models run. Claude's signatures cover the order that it has always had.
	{quirk: Alternating, kinds: []string{chat, responses}, known: anyOf(``)},
	{quirk: Alternating, kinds: []string{messages}, refusal: anyOf(`after role .tool`, `must alternate`)},
	{quirk: CompletionTokens, kinds: []string{chat}, known: anyOf(`^api\.openai\.com `, ` (openai/)?(o\d|gpt-([5-9]|[12]\d))`), refusal: anyOf(`use \W?max_completion_tokens`, unknown(`max_tokens`))},
	{quirk: ShortCallIDs, kinds: []string{chat}, refusal: anyOf(`call id.*length (of )?9`)},
	// DeepSeek and Kimi.
	{quirk: ReasoningEverywhere, kinds: []string{chat}, refusal: anyOf(`missing \W?reasoning_content`, `reasoning_content.*(is missing|passed back)`)},
	{quirk: LooseThinking, kinds: []string{messages}, refusal: anyOf(`thinking.*passed back`, `reasoning_content is missing`)},
	// Gemini.
	{quirk: UnsignedCalls, kinds: []string{chat}, refusal: anyOf(`missing a \W?thought_signature`)},
	{quirk: ThinkingBudget, kinds: []string{messages}, known: anyOf(`claude-[a-z]+-4(-[015])?(-\d{8})?$`), refusal: anyOf(`adaptive thinking is not supported`, `tag 'adaptive'`)},
	{quirk: MaxEffort, kinds: []string{messages}, known: anyOf(`-4-6$`)},
	// A tool's message in Chat Completions holds only text.
	{quirk: filesAfterResults, kinds: []string{chat}, known: anyOf(``)},
	{quirk: filesAfterResults, kinds: []string{responses}, refusal: anyOf(`output of tool call should be`)},
	// Elsewhere a schema becomes a grammar for all that the model writes, which leaves no way to write a call.
	{quirk: schemaBesideTools, kinds: []string{chat, responses}, known: anyOf(`^(api\.openai\.com)? `, ` (openai/)?(o\d|gpt-\d)`)},
	{quirk: schemaBesideTools, kinds: []string{messages}, known: anyOf(`^(api\.anthropic\.com)? `, `claude-`)},
	{quirk: NoOutputSchema, kinds: []string{chat, responses, messages}, refusal: anyOf(`response.format`, `(output_config|text)\.format`, `schema`, `grammar`, `structured.output`)},
	{quirk: noStreamOptions, kinds: []string{chat}, refusal: anyOf(unknown(`stream_options|include_usage`)), omits: []string{"stream_options"}},
	{quirk: noEffort, kinds: []string{chat}, refusal: anyOf(unknown(`reasoning_?effort`), `does not support thinking`), omits: []string{"reasoning_effort"}},
	{quirk: noEffort, kinds: []string{responses}, known: anyOf(` gpt-4`), refusal: anyOf(unknown(`reasoning\.effort`), `does not support thinking`), omits: []string{"reasoning"}},
	{quirk: noEffort, kinds: []string{messages}, refusal: anyOf(unknown(`output_config`), `does not support thinking`), omits: []string{"thinking", "output_config"}},
	{quirk: noSummary, kinds: []string{responses}, refusal: anyOf(unknown(`reasoning\.summary`), `to generate reasoning summaries`), omits: []string{"reasoning.summary"}},
	{quirk: noEncryptedReasoning, kinds: []string{responses}, known: anyOf(` gpt-4`), refusal: anyOf(unknown(`include|encrypted content`)), omits: []string{"include"}},
	{quirk: noCacheMark, kinds: []string{messages}, refusal: anyOf(unknown(`cache_control`)), omits: []string{"cache_control", "system.0.cache_control"}},
	// The last resort, for a server that refuses what it sent itself.
	{quirk: plainHistory, kinds: []string{chat, responses, messages}, refusal: anyOf(unknown(`\w+`), `(invalid|corrupted)\W+(thought.)?signature`,
		`encrypted content`, `required (following|.reasoning.) item`, `item with id .* not found`)},
}

// KnownDialect is what is known of a server before its first answer.
func KnownDialect(kind, host, model string) (d Dialect) {
	for _, row := range quirks {
		if slices.Contains(row.kinds, kind) && row.known != nil && row.known.MatchString(host+" "+model) {
			d |= row.quirk
		}
	}
	return d
}

// Remedy returns a quirk that the request lacked and that its failure asks for, or 0.
func (r Request) Remedy(kind string, failure *Error) Dialect {
	d := r.Dialect
	if !slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Blocks != nil }) {
		d |= plainHistory // It would change nothing.
	}
	if r.Format(kind).Schema == nil {
		d |= NoOutputSchema
	}
	if len(r.Files()) > 0 && failure.IsAboutFiles() {
		return 0
	}
	for _, row := range quirks {
		if slices.Contains(row.kinds, kind) && !d.Has(row.quirk) && row.refusal != nil && row.refusal.MatchString(failure.Detail) {
			return row.quirk
		}
	}
	if failure.Cause == Rejected && !d.Has(NoOutputSchema) { // Whatever the words, since the instructions do as well.
		return NoOutputSchema
	}
	return 0
}

// Has reports whether the dialect has the quirk.
func (d Dialect) Has(quirk Dialect) bool { return d&quirk != 0 }

// Omits returns the paths of the fields that a request leaves out.
func (d Dialect) Omits(kind string) (paths []string) {
	for _, row := range quirks {
		if slices.Contains(row.kinds, kind) && d.Has(row.quirk) {
			paths = append(paths, row.omits...)
		}
	}
	return paths
}

// acknowledgement stands between tool results and a message of the user's, if no question does.
// A small model may repeat it, so it is a thing that an assistant would say.
const acknowledgement = "OK."

// History returns the request's messages as its dialect takes them.
func (r Request) History() []Message {
	if r.Dialect.Has(filesAfterResults) {
		r.Messages = withFilesAfterResults(r.Messages)
	}
	history := make([]Message, 0, len(r.Messages))
	for i, m := range r.Messages {
		if m.Role == User && i > 0 && r.Messages[i-1].Role == Tools && r.Dialect.Has(Alternating) {
			history = append(history, Message{Role: Assistant, Text: cmp.Or(r.Messages[i-1].Question, acknowledgement)})
		}
		if r.Dialect.Has(plainHistory) || (m.Unbound && !r.Dialect.Has(LooseThinking)) {
			m.Blocks = nil
		}
		history = append(history, m)
	}
	return history
}
