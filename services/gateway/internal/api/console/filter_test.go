package console

import (
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/survey"
)

func askedBy(address string) (survey.Query, error) {
	values, _ := url.ParseQuery(address)
	return filterOf("/", values).query(directory.Caller{}, time.Date(2027, 7, 12, 10, 0, 0, 0, time.UTC))
}

func TestAFilterIsReadAsPeopleTypeIt(t *testing.T) {
	id := strings.Repeat("ab", 16)
	for typed, clean := range map[string]string{
		"q=+Printer,+LATE&status=Failed&scope=&from=": "q=late+printer&status=failed",
		"metadata=ticket+%3D+7&metadata=ticket%3D7":   "metadata=ticket%3D7",
		"q=+" + strings.ToUpper(id):                   "q=" + id,
		"period=1H&from=2020-01-01T00:00Z":            "from=2027-07-12+11:00%2B02:00",
	} {
		got, err := askedBy(typed)
		if want, _ := askedBy(clean); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s asks for %+v (%v), want %+v", typed, got, err, want)
		}
	}
}

func TestAFilterThatCannotBeReadIsNotDropped(t *testing.T) {
	for address, want := range map[string]string{
		"metadata=ticket":                             "such as ticket=4711",
		"metadata=a%3D1&metadata=a%3D2":               "one value",
		"scope=a&scope=b":                             "twice",
		"from=yesterday":                              "cannot be read",
		"to=0001-01-01T00:00Z":                        "after the one in From",
		"from=2027-01-02T00:00Z&to=2027-01-01T00:00Z": "after the one in From",
		"period=2h":                                   "no period",
		"status=done":                                 "For the status, give",
		"q=%3F":                                       "For the search, give",
	} {
		if _, err := askedBy(address); err == nil || !strings.Contains(wordsFor(refusal.Of(err)), want) {
			t.Errorf("%s gives %v, want %q", address, err, want)
		}
	}
}

func TestASelectionIsTakenOldestFirstAndWhatRunsLast(t *testing.T) {
	picks, err := picksOf([]string{"a 4 queued 1", "a 3 failed 1", "a 2 waiting 1", "a 1 running 2"}, acts[1])
	if want := []pick{{"a", "2", "waiting", 1}, {"a", "4", "queued", 1}, {"a", "1", "running", 2}}; err != nil || !reflect.DeepEqual(picks, want) {
		t.Errorf("got %v and %v", picks, err)
	}
}

func TestOnlyMetadataThatAFilterFindsIsALink(t *testing.T) {
	s := newStory("agent")
	const spaced = "key "
	s.mission.Metadata = map[string]string{"a=b": "c", spaced: "d", "ticket": "e=f"}
	if html := htmlOf(missionFacts("/agents/a/missions/m", s)); strings.Count(html, "?metadata=") != 1 || !strings.Contains(html, "?metadata=ticket%3De%3Df") {
		t.Errorf("got %s", html)
	}
}
