package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/cli/manageclient"
	"github.com/houston/houston/internal/domain/directory"
	pb "github.com/houston/houston/internal/gen/managev1"
)

type consoleCommand struct{ manageFlags }

func (c *consoleCommand) Run(ctx context.Context) error {
	account, err := c.account()
	if err != nil {
		return err
	}
	return call(ctx, c.api.Credentials.CreateSignInLink, &pb.CreateSignInLinkRequest{}, func(link *pb.CreateSignInLinkResponse) error {
		url, expiresAt := account.URL+link.GetPath(), link.GetExpiresAt().AsTime()
		if c.JSON {
			return printJSON(map[string]string{"url": url, "expiresAt": expiresAt.Format(time.RFC3339)})
		}
		fmt.Println(url)
		fmt.Fprintf(os.Stderr, "This link signs one browser in as you, until %s.\n", expiresAt.Local().Format("15:04"))
		return nil
	})
}

// welcomeToConsole prints a sign-in link only to a terminal, since other output ends up in logs.
func welcomeToConsole(ctx context.Context, dir datadir.Dir, url, publicURL string) {
	if printsToTerminal() {
		credentials, _ := datadir.Read[directory.Credentials](dir, datadir.Credentials) // Without them the call is refused.
		create := manageclient.New(url, credentials.AccountToken, "").Credentials.CreateSignInLink
		if link, err := manageclient.Call(ctx, create, &pb.CreateSignInLinkRequest{}); err == nil {
			fmt.Printf("This link signs you in to the console, once. `houston console` makes another.\n\n  %s%s\n\n", publicURL, link.GetPath())
			return
		}
	}
	fmt.Printf("The console is at %s. For a link that signs you in, run `houston console --data %s`.\n", publicURL, shellWord(string(dir)))
}
