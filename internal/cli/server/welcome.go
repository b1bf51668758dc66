package server

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/cli/manageclient"
	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/domain/directory"
	pb "github.com/houston/houston/internal/gen/managev1"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

// welcome says how to begin.
func welcome(ctx context.Context, dir datadir.Dir, url, publicURL string) {
	fmt.Printf("houston is ready at %s\n", url)
	credentials, _ := datadir.Read[directory.Credentials](dir, datadir.Credentials) // Without them the calls are refused.
	offerMission(ctx, dir, &client.Client{URL: url, Token: credentials.APIKey})
	offerConsole(ctx, dir, manageclient.New(url, credentials.AccountToken, ""), publicURL)
}

// offerMission prints a line that runs a mission. It names the folder with the key and not the key,
// since a server's output ends up in logs.
func offerMission(ctx context.Context, dir datadir.Dir, public *client.Client) {
	agents, err := public.Agents(ctx)
	if err != nil || len(agents) == 0 {
		fmt.Println("With a key in HOUSTON_API_KEY, `houston mission start --agent AGENT --watch INPUT` runs a mission.")
		return
	}
	agent := agents[0]
	hasModel := os.Getenv("ANTHROPIC_API_KEY") != "" || os.Getenv("OPENAI_API_KEY") != ""
	if i := slices.IndexFunc(agents, func(a api.Agent) bool { return a.Name == "Assistant" }); i >= 0 && hasModel {
		agent = agents[i]
	}
	binary, err := os.Executable()
	if err != nil {
		binary = "houston"
	}
	fmt.Printf("Your API key is in %s. To run a mission on %q, paste this:\n\n", dir.Path(datadir.Credentials), agent.Name)
	fmt.Printf("  %s mission start --data %s --agent %s --watch 'Hello, Houston'\n\n", shellWord(binary), shellWord(string(dir)), agent.ID)
}

// offerConsole prints a sign-in link only to a terminal, since other output ends up in logs.
func offerConsole(ctx context.Context, dir datadir.Dir, manage *manageclient.Client, publicURL string) {
	if output.ToTerminal() {
		if link, err := manageclient.Call(ctx, manage.Credentials.CreateSignInLink, &pb.CreateSignInLinkRequest{}); err == nil {
			fmt.Printf("This link signs you in to the console, once. `houston console` makes another.\n\n  %s%s\n\n", publicURL, link.GetPath())
			return
		}
	}
	fmt.Printf("The console is at %s. For a link that signs you in, run `houston console --data %s`.\n", publicURL, shellWord(string(dir)))
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
