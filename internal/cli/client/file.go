package client

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/houston/houston/internal/cli/output"
)

type fileCommands struct {
	Upload   fileUpload   `cmd:"" help:"Put a file or a folder in an agent's workspace."`
	List     fileList     `cmd:"" help:"List an agent's files."`
	Download fileDownload `cmd:"" help:"Print or save a file of an agent, or of a mission."`
	Delete   fileDelete   `cmd:"" help:"Delete a file of an agent."`
}

type fileList struct{ agentRef }

func (f *fileList) Run(ctx context.Context) error {
	c, agent, err := f.find(ctx, accountToken)
	if err != nil {
		return err
	}
	list, err := c.Files(ctx, agent)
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
	Agent   string `placeholder:"AGENT" help:"The agent's id or name."`
	Mission string `placeholder:"ID" help:"Get the file as this mission left it. An API key is then enough."`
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
	if f.Agent == "" {
		return nil, fmt.Errorf("say whose %s it is, with --agent or --mission", f.Path)
	}
	c, agent, err := agentRef{clientFlags: f.clientFlags, Agent: f.Agent}.find(ctx, accountToken)
	if err != nil {
		return nil, err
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
