package provider

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// anyOf matches any of the phrases, in any letter case.
func anyOf(phrases ...string) *regexp.Regexp {
	return regexp.MustCompile("(?is)" + strings.Join(phrases, "|"))
}

// causes is tried in order on "STATUS CODES MESSAGE", where STATUS is 0 inside a stream.
// What none matches is Transient. testdata/errors.txt has the bodies, by server.
var causes = []struct {
	cause Cause
	words *regexp.Regexp
}{
	{BadKey, anyOf(`^401 `, `authentication_error`, `invalid_api_key`, `API key not valid`, `incorrect API key`)},
	// Money that has run out is often a 429, which waiting does not cure.
	{Rejected, anyOf(`^402 `, `billing_(error|hard_limit|not_active)`, `insufficient.(quota|balance|credit|funds)`, `credit.balance`,
		`spend(ing)?.(limit|cap)`, `budget.(has been )?exceeded`, `credits are depleted`, `usage_limit`, `exceeded_current_quota`, `(out of|used all available) credits`)},
	// llama.cpp says these with a 500, and OpenRouter with a 404.
	{Rejected, takesNoFiles},
	{Rejected, badFile},
	{NotFound, anyOf(`^404 `, `model_not_found`, `not_found_error`)},
	// One request that is over a whole minute's allowance must shrink. Other rate limits speak of tokens too.
	{ContextTooLong, anyOf(`^413 `, `request.too.large`)},
	{Transient, anyOf(`^429 `, `rate.limit`, `throttl`)},
	{ContextTooLong, anyOf(`context[ _](length|window|size|limit)`, `(prompt|input)( is)? too long`, `maximum (prompt|model|allowed input) length`,
		`exceeds the maximum number of tokens`, `input token count`, `reduce the length of the messages`, `range of input length`,
		`exceeded model token limit`, `(prompt|input) exceeds`, `input token limit`, `max_prompt_tokens`, `too many (input )?tokens`, `max_new_tokens. must be <=`, `must have less than \d+ tokens`)},
	// Groq refuses the request when its model writes a bad call, which the next try may not.
	{Transient, anyOf(`^(408|409|5\d\d) `, `tool_use_failed`, `output_parse_failed`)},
	{Refusal, anyOf(`invalid_prompt`, `content_filter`, `_policy|policy_`)},
	{Rejected, anyOf(`^[34]\d\d `, `invalid_request`, `permission_error`, `invalid_argument`)},
}

// A server says that it takes no file of some kind, or that it cannot read one of the request's.
var (
	takesNoFiles = anyOf(`(image|vision|file|pdf) inputs? (is|are) not (currently )?supported`, `(not|no endpoints found that) support (image|vision|multimodal|file|pdf)`,
		`not a multimodal model`, `missing data required for image`, `unsupported content(\[\]\.| part )type`, `unknown (part type|variant)\W+(image|file|document)`,
		`image_url is only supported`, `input_(file|image)\W+is not supported`)
	badFile = anyOf(`(could not|cannot|unable to|failed to) (process|load|decode|identify|read|parse) (the |input )?(image|pdf)`, `(invalid|unsupported) (image|pdf)`,
		`(image|pdf)( data| specified)?( you provided)? (does not (match|represent)|(is|was) not valid|exceeds|is password)`, `image_parse_error`, `image: unknown format`,
		`(image|pdf)\.source\.base64`, `maximum of \d+ pdf pages`, `at most \d+ image`, `file you uploaded is badly`)
)

// IsAboutFiles reports whether the server has said that it refused a request for its images or PDFs.
func (e *Error) IsAboutFiles() bool { return takesNoFiles.MatchString(e.Detail) || e.IsAboutOneFile() }

// IsAboutOneFile reports whether the server has said that it cannot read some file, and so may take others.
func (e *Error) IsAboutOneFile() bool { return badFile.MatchString(e.Detail) }

// In each phrase, the group is the number.
var (
	statedWindow = anyOf(`(?:context|prompt|model|input) (?:length|window|size)(?: is| of)?(?: only)? \(?(\d[\d,]*)`, `> (\d+) maximum`, `\+ \d+ > (\d+)`,
		`tokens allowed \((\d+)`, `supports up to (\d+)`, `with (\d+) maximum context`, `length should be \[1, (\d+)`, `token limit: (\d+)`, `must be <= (\d+)`)
	statedOutput = anyOf(`max_tokens: \d+ > (\d+)`, `at most (\d+) completion tokens`, `max_\w*tokens\W+must be less than or equal to \W?(\d+)`,
		`range of max_tokens (?:is|should be) \[1, (\d+)`)
	// These count the limit on output against the window.
	blamesOutput = anyOf(`max_\w*tokens\W* (is too large|exceed)`, `[1-9]\d* (in|for) the (completion|output)`, `requested [1-9]\d* output tokens`)
	// The size of the input, which reads like that of the window.
	statedInput = anyOf(`^.*input length \(?[\d,]+\)?( tokens)? exceeds`)
)

func (r *report) classify() *Error {
	message := r.message()
	failure, text := &Error{Cause: Transient}, fmt.Sprint(r.status, " ", strings.Join(r.codes, " "), " ", message)
	for _, row := range causes {
		if row.words.MatchString(text) {
			failure.Cause = row.cause
			break
		}
	}
	if failure.MostOutput = stated(statedOutput, message); failure.MostOutput > 0 {
		failure.Cause = Rejected
	} else if failure.Cause == ContextTooLong {
		failure.Window = stated(statedWindow, statedInput.ReplaceAllString(message, ""))
		if blamesOutput.MatchString(message) {
			failure.MostOutput = failure.Window / 4
		}
	}
	return failure
}

// stated returns the number that a message gives in one of the phrases, or 0.
func stated(phrases *regexp.Regexp, message string) int {
	match := phrases.FindStringSubmatch(message)
	if match == nil {
		return 0
	}
	number, _ := strconv.ParseInt(strings.ReplaceAll(strings.Join(match[1:], ""), ",", ""), 10, 32)
	return int(number)
}

// stops has the reasons for ending an answer, in any format, that do not mean that it is whole.
var stops = []struct {
	cause Cause
	words *regexp.Regexp
}{
	{ContextTooLong, anyOf(`model_length`, `context`)},
	{TokenLimit, anyOf(`length`, `max_\w*tokens`)},
	{Transient, anyOf(`error`, `fail`, `abort`, `cancel`, `malformed`, `unexpected`, `insufficient`, `pause_turn`)},
	{Refusal, anyOf(`refusal`, `filter`, `safety`, `recitation`, `prohibited`, `blocklist`, `sensitive`, `guardrail`)},
}

// Stopped is the error for an answer that ended for the given reason, or nil if it is whole.
// refusal is the model's own words for declining, if it gave any.
func Stopped(reason, refusal string, calls int) error {
	if refusal != "" {
		return &Error{Cause: Refusal, Detail: refusal}
	}
	for _, row := range stops {
		if row.words.MatchString(reason) {
			return &Error{Cause: row.cause, Detail: fmt.Sprintf("the answer ended with %q", reason)}
		}
	}
	if calls == 0 && (reason == "tool_calls" || reason == "tool_use" || reason == "function_call") {
		return &Error{Cause: Transient, Detail: "the answer ended for a tool call, and held none"}
	}
	return nil
}
