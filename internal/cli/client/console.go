package client

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/houston/houston/internal/cli/output"
	pb "github.com/houston/houston/internal/gen/managev1"
)

type consoleCommand struct{ manageFlags }

func (c *consoleCommand) Run(ctx context.Context) error {
	return call(ctx, c.api.Credentials.CreateSignInLink, &pb.CreateSignInLinkRequest{}, func(link *pb.CreateSignInLinkResponse) error {
		url, expiresAt := c.rest.URL+link.GetPath(), link.GetExpiresAt().AsTime()
		if c.JSON {
			return output.JSON(map[string]string{"url": url, "expiresAt": expiresAt.Format(time.RFC3339)})
		}
		fmt.Println(url)
		fmt.Fprintf(os.Stderr, "This link signs one browser in as you, until %s.\n", expiresAt.Local().Format("15:04"))
		return nil
	})
}
