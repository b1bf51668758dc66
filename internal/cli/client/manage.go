package client

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/cli/manageclient"
	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/pkg/client"
)

// manageFlags are on every command that calls the management API.
type manageFlags struct {
	clientFlags
	api *manageclient.Client
	// rest has the same token, for what the public API answers.
	rest *client.Client
}

// AfterApply is called by kong, before the command runs.
func (f *manageFlags) AfterApply() error { return f.actIn(f.Org) }

func (f *manageFlags) actIn(org string) (err error) {
	if f.rest, err = f.client(accountToken); err == nil {
		f.api, f.rest.Org = manageclient.New(f.rest.URL, f.rest.Token, org), strings.TrimSpace(org)
	}
	return err
}

// call makes one call, and hands a reply to then.
func call[Request, Reply any](ctx context.Context, procedure func(context.Context, *connect.Request[Request]) (*connect.Response[Reply], error), request *Request, then func(*Reply) error) error {
	reply, err := manageclient.Call(ctx, procedure, request)
	if err != nil {
		return err
	}
	return then(reply)
}

// show prints a record as JSON, or else its labels and values, without the empty ones.
func (f *manageFlags) show(record proto.Message, rows ...[]string) error {
	return f.table(record, slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
}

// table prints a reply as JSON, or else the rows.
func (f *manageFlags) table(reply proto.Message, rows [][]string) error {
	if !f.JSON {
		return output.Table(rows)
	}
	data, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(reply)
	if err != nil {
		return err
	}
	return output.JSON(json.RawMessage(data)) // Which also takes out the spaces that protojson varies.
}

// done prints a reply that has nothing in it.
func (f *manageFlags) done(reply proto.Message, format string, args ...any) error {
	return f.table(reply, [][]string{{fmt.Sprintf(format, args...)}})
}

func day(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.DateOnly) }
