package client

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/houston/houston/internal/cli/output"
	pb "github.com/houston/houston/internal/gen/managev1"
)

type workerCommands struct {
	List  workerList          `cmd:"" help:"List the workers that are up."`
	Token workerTokenCommands `cmd:"" help:"Create, list and revoke the tokens that workers connect with."`
}

type workerTokenCommands struct {
	Create workerTokenCreate `cmd:"" default:"withargs" help:"Create one, and print its secret. The word create may be left out."`
	heldCredentialCommands
}

// ProvideKind is called by kong, for the Run of the commands that all credentials have.
func (*workerTokenCommands) ProvideKind() credentialKind {
	return credentialKind{pb.Kind_KIND_WORKER, "token"}
}

type workerTokenCreate struct {
	manageFlags
	Pool string `required:"" placeholder:"NAME" help:"The pool that it opens."`
	Name string `placeholder:"NAME" help:"What it is for (default: the pool's name)."`
}

func (c *workerTokenCreate) Run(ctx context.Context, of credentialKind) error {
	request := &pb.CreateCredentialRequest{Kind: of.kind, Name: c.Name, Pool: c.Pool}
	return call(ctx, c.api.Credentials.CreateCredential, request, func(r *pb.CreateCredentialResponse) error {
		created := r.GetCredential()
		if c.JSON {
			return output.JSON(of.withSecret(r))
		}
		fmt.Println(r.GetSecret())
		fmt.Fprintf(os.Stderr, "This token opens the pool %s, and is shown only now: give it to workers as HOUSTON_WORKER_TOKEN. "+
			"`houston worker token revoke %s` ends it.\n", created.GetPool(), created.GetId())
		return nil
	})
}

type workerList struct{ manageFlags }

func (c *workerList) Run(ctx context.Context) error {
	return call(ctx, c.api.Workers.ListWorkers, &pb.ListWorkersRequest{}, func(r *pb.ListWorkersResponse) error {
		rows := [][]string{{"POOL", "NAME", "ID", "SDK", "TURNS", "UP SINCE"}}
		for _, worker := range r.GetWorkers() {
			rows = append(rows, []string{
				worker.GetPool(), worker.GetName(), worker.GetId(), worker.GetSdk(),
				fmt.Sprintf("%d of %d", worker.GetRunning(), worker.GetCapacity()), worker.GetSince().AsTime().Local().Format(time.DateTime),
			})
		}
		return c.table(r, rows)
	})
}
