package program

import (
	"encoding/json"
	"errors"
	"log/slog"
	"regexp"
)

// maxLoggedNoise bounds the log's lines about one turn's skipped lines.
const maxLoggedNoise = 10

var errNoReport = errors.New(`with output: jsonl, each line must be like {"type": "text", "data": "…"}; print anything else to standard error`)

const reportType = `["']type["']\s*:\s*["'](text|thinking|tool_start|tool_end|usage|result)["']`

// brokenReport matches a report that is cut short or is not JSON, as a printed Python dict is, one
// that is spread over lines, and one that has something else before it on its line.
var brokenReport = regexp.MustCompile(`^\{\s*["']?(type|data)\b|^` + reportType + `|` + reportType + `.*["']data["']\s*:|["']data["']\s*:.*` + reportType)

// meantAsReport tells a line whose loss would change the turn from a banner or a log line.
func meantAsReport(line []byte) bool {
	isObject := line[0] == '{' && json.Valid(line)
	return !isObject && brokenReport.Match(line)
}

// skip notes a line of noise. The log gets only its number, since it holds nobody's text.
func (r *reports) skip(line []byte) {
	if r.skipped == nil {
		r.skipped = r.failure(line, errNoReport)
	}
	if r.noise++; r.noise <= maxLoggedNoise {
		slog.Warn("skipped a line of a program's output that is not a report", "mission", r.turn.Info().MissionID, "line", r.lines)
	}
}
