package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/api"
)

type fileCommands struct {
	Upload   fileUpload   `cmd:"" help:"Put a file or a folder in an agent's workspace."`
	List     fileList     `cmd:"" help:"List the files of an agent, or of a scope."`
	Download fileDownload `cmd:"" help:"Print or save a file of an agent, a scope or a mission."`
	Delete   fileDelete   `cmd:"" help:"Delete a file of an agent."`
}

type fileUpload struct {
	agentRef
	Source string `arg:"" help:"A file, a folder, or - for standard input."`
	Path   string `arg:"" optional:"" help:"Its path in the workspace, or a folder ending in / (default: its name)."`
}

// transfer is a local file and its path in the workspace.
type transfer struct{ from, to string }

func (f *fileUpload) Run(ctx context.Context) error {
	transfers, err := f.plan()
	if err != nil {
		return err
	}
	c, agent, err := f.find(ctx, accountToken)
	if err != nil {
		return err
	}
	uploaded := api.FileList{Files: []api.File{}}
	for _, next := range transfers {
		content, err := readUpload(next.from)
		if err != nil {
			return err
		}
		file, err := c.Upload(ctx, agent, next.to, content)
		if err != nil {
			return fmt.Errorf("%s: %w", next.from, err)
		}
		if uploaded.Files = append(uploaded.Files, file); !f.JSON {
			fmt.Println(file.Path)
		}
	}
	if f.JSON {
		return output.JSON(uploaded)
	}
	return nil
}

// plan leaves out a folder's links, and its hidden files, which may hold secrets or a repository.
func (f *fileUpload) plan() ([]transfer, error) {
	target := f.Path
	unnamed := target == "" || strings.HasSuffix(target, "/")
	if f.Source == "-" {
		if unnamed {
			return nil, errors.New("standard input has no name: give the file's path after the -")
		}
		return []transfer{{f.Source, target}}, nil
	}
	info, err := os.Stat(f.Source)
	if err != nil {
		return nil, err
	}
	if unnamed {
		target += filepath.Base(f.Source)
	}
	if !info.IsDir() {
		return []transfer{{f.Source, target}}, nil
	}
	var transfers []transfer
	err = fs.WalkDir(os.DirFS(f.Source), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case !strings.HasPrefix(entry.Name(), ".") && entry.Type().IsRegular():
			transfers = append(transfers, transfer{filepath.Join(f.Source, name), path.Join(target, name)})
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
	if len(transfers) == 0 {
		err = cmp.Or(err, fmt.Errorf("%s has no files but hidden ones and links", f.Source))
	}
	return transfers, err
}

func readUpload(name string) (content []byte, err error) {
	source := os.Stdin
	if name != "-" {
		if source, err = os.Open(name); err != nil {
			return nil, err
		}
		defer source.Close()
	}
	// One byte over the limit is enough for the server to refuse.
	return io.ReadAll(io.LimitReader(source, workspace.MaxFileSize+1))
}

type fileList struct {
	agentRef
	scopeFlags
}

func (f *fileList) Run(ctx context.Context) error {
	c, agent, err := f.find(ctx, accountToken)
	if err != nil {
		return err
	}
	var list api.FileList
	if scope, given := f.scope(); given {
		list, err = c.ScopeFiles(ctx, agent, scope)
	} else {
		list, err = c.Files(ctx, agent)
	}
	if err != nil {
		return err
	}
	if f.JSON {
		return output.JSON(list)
	}
	rows := [][]string{{"BYTES", "PATH"}}
	for _, file := range list.Files {
		rows = append(rows, []string{strconv.FormatInt(file.Size, 10), file.Path})
	}
	return output.Table(rows)
}

type fileDownload struct {
	clientFlags
	scopeFlags
	Agent   string `placeholder:"AGENT" help:"The agent's id or name."`
	Mission string `xor:"whose" placeholder:"ID" help:"Get the file as this mission left it. An API key is then enough."`
	Output  string `short:"o" placeholder:"FILE" help:"Where to save it (default: standard output)."`
	Path    string `arg:"" help:"The file's path in the workspace."`
}

func (f *fileDownload) Run(ctx context.Context) error {
	content, err := f.fetch(ctx)
	if err != nil {
		return err
	}
	if f.Output != "" && f.Output != "-" {
		return os.WriteFile(f.Output, content, 0o666) //nolint:gosec // The user's umask decides, as for any download.
	}
	output.Text(string(content))
	return nil
}

func (f *fileDownload) fetch(ctx context.Context) ([]byte, error) {
	if f.Mission != "" {
		c, mission, err := missionRef{clientFlags: f.clientFlags, Agent: f.Agent, ID: f.Mission}.find(ctx, apiKey)
		if err != nil {
			return nil, err
		}
		return c.MissionFile(ctx, mission.AgentSlug, mission.ID, f.Path)
	}
	scope, scoped := f.scope()
	if f.Agent == "" && scoped {
		return nil, errors.New("say whose scope it is, with --agent")
	} else if f.Agent == "" {
		return nil, fmt.Errorf("say whose %s it is, with --agent or --mission", f.Path)
	}
	c, agent, err := agentRef{clientFlags: f.clientFlags, Agent: f.Agent}.find(ctx, accountToken)
	if err != nil {
		return nil, err
	}
	if scoped {
		return c.ScopeFile(ctx, agent, scope, f.Path)
	}
	return c.Download(ctx, agent, f.Path)
}

type fileDelete struct {
	agentRef
	Path string `arg:"" help:"The file's path in the workspace."`
}

func (f *fileDelete) Run(ctx context.Context) error {
	c, agent, err := f.find(ctx, accountToken)
	if err != nil {
		return err
	}
	if err := c.DeleteFile(ctx, agent, f.Path); err != nil || !f.JSON {
		return err
	}
	return output.JSON(struct{}{})
}
