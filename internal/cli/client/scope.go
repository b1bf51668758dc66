package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

type scopeCommands struct {
	Erase scopeErase `cmd:"" help:"Erase a scope with its missions, files and notes, for good."`
}

// scopeName is a scope on the command line.
type scopeName string

// UnmarshalText refuses an empty name, as from a shell variable that is not set: it would mean no scope.
func (s *scopeName) UnmarshalText(name []byte) error {
	if len(name) == 0 || len(name) > api.MaxScope {
		return fmt.Errorf("a scope has 1 to %d bytes", api.MaxScope)
	}
	*s = scopeName(name)
	return nil
}

// scopeFlags are on the commands that read a scope's files.
type scopeFlags struct {
	Scope   scopeName `xor:"whose" placeholder:"SCOPE" help:"This scope's files, in place of the agent's own."`
	ScopeOf *string   `xor:"whose" placeholder:"ID" help:"The same for the scope that this mission ran in."`
}

func (f scopeFlags) scope() (scope client.Scope, given bool) {
	if f.ScopeOf != nil {
		return client.Scope{Mission: strings.ToLower(strings.TrimSpace(*f.ScopeOf))}, true
	}
	return client.Scope{Name: string(f.Scope)}, f.Scope != ""
}

type scopeErase struct {
	agentRef
	Scope scopeName `arg:"" help:"The scope, exactly as its missions gave it."`
}

func (s *scopeErase) Run(ctx context.Context) error {
	c, agent, err := s.find(ctx, accountToken)
	if err != nil {
		return err
	}
	err = c.EraseScope(ctx, agent, string(s.Scope))
	if refused, ok := errors.AsType[*api.Error](err); ok && refused.Code == api.CodeMissionRunning {
		return fmt.Errorf("%w; `houston mission list` with --scope and --status running shows which", err)
	} else if err != nil {
		return err
	}
	if s.JSON {
		return output.JSON(map[string]scopeName{"scope": s.Scope})
	}
	fmt.Println("Erased scope", showName(string(s.Scope)))
	return nil
}
