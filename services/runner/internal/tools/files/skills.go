package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// The bounds of the index, which every mission reads and holds in its prompt.
const (
	maxSkills      = 100
	maxSkillSize   = 256 << 10
	maxDescription = 1024
)

var (
	skillPath   = regexp.MustCompile(`(?i)^skills/[^/]+/SKILL\.md$`)
	frontMatter = regexp.MustCompile(`(?s)^\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)`)

	errBadSkill = errors.New("cannot be loaded")
)

// SkillTools returns the tool that loads a skill.
func SkillTools(ws *workspace.Workspace) []tool.Tool {
	return []tool.Tool{define(ws, loadSkill, tool.Tool{Name: "load_skill", ReadOnly: true,
		Description: "Load the instructions of a skill, or another of its files."})}
}

func findSkills(ctx context.Context, ws *workspace.Workspace) ([]workspace.File, error) {
	return ws.ListFunc(ctx, func(path string) bool {
		folder, _, _ := strings.Cut(path, "/") // Each turn looks, among any number of files, so the slower test comes second.
		return strings.EqualFold(folder, "skills") && skillPath.MatchString(path)
	})
}

// skillName is the name of the skill's folder.
func skillName(file workspace.File) string { return path.Base(path.Dir(file.Path)) }

// readSkill splits a SKILL.md into the description from its front matter, and the rest.
func readSkill(ctx context.Context, ws *workspace.Workspace, file workspace.File) (description, body string, err error) {
	if file.Size > maxSkillSize {
		return "", "", fmt.Errorf("%s %w: it is over %d KiB; move some of it to other files", file.Path, errBadSkill, maxSkillSize>>10)
	}
	text, err := readText(ctx, ws, file.Path)
	if err != nil {
		return "", "", err
	}
	var header struct {
		Description string `yaml:"description"`
	}
	if match := frontMatter.FindStringSubmatch(text); match != nil {
		// The empty line stands for the opening ---, so that errors give the file's line numbers.
		if err := yaml.Unmarshal([]byte("\n"+match[1]), &header); err != nil {
			return "", "", fmt.Errorf("%s %w: its front matter is not valid (a description with a colon needs quotes): %w", file.Path, errBadSkill, err)
		}
		text = text[len(match[0]):]
	}
	body = strings.TrimSpace(text)
	firstLine, _, _ := strings.Cut(body, "\n")
	return cmp.Or(header.Description, firstLine), body, nil
}

// SkillIndex is for the prompt. It lists a broken skill with its flaw, so that it fails no
// mission and the agent can tell of it.
func SkillIndex(ctx context.Context, ws *workspace.Workspace) (string, error) {
	skills, err := findSkills(ctx, ws)
	if err != nil || len(skills) == 0 {
		return "", err
	}
	var index strings.Builder
	index.WriteString("Your skills. When one fits the work, read it first with load_skill:\n")
	for _, file := range skills[:min(len(skills), maxSkills)] {
		description, _, err := readSkill(ctx, ws, file)
		if errors.Is(err, errBadSkill) || errors.Is(err, errNotText) {
			description = "[" + err.Error() + "]"
		} else if err != nil {
			return "", err
		}
		fmt.Fprintf(&index, "- %s: %s\n", skillName(file), clip(strings.Join(strings.Fields(description), " "), maxDescription))
	}
	if len(skills) > maxSkills {
		fmt.Fprintf(&index, "[%d more are under skills/.]\n", len(skills)-maxSkills)
	}
	return index.String(), nil
}

type skillArgs struct {
	Name   string `json:"name"`
	File   string `json:"file,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

func loadSkill(ctx context.Context, ws *workspace.Workspace, args skillArgs, room int) (string, error) {
	skills, err := findSkills(ctx, ws)
	if err != nil {
		return "", err
	}
	found := slices.IndexFunc(skills, func(file workspace.File) bool {
		return strings.EqualFold(skillName(file), strings.TrimSpace(args.Name))
	})
	if found < 0 {
		return "", fmt.Errorf("there is no skill %.100q; a skill is a file skills/NAME/SKILL.md", args.Name)
	}
	folder := path.Dir(skills[found].Path)
	if args.File != "" {
		text, err := readText(ctx, ws, folder+"/"+args.File)
		return part(text, args.Offset, room), err
	}
	_, body, err := readSkill(ctx, ws, skills[found])
	if err != nil {
		return "", err
	}
	files, err := under(ctx, ws, folder)
	var others []string
	for _, file := range files {
		if file != skills[found] {
			others = append(others, strings.TrimPrefix(file.Path, folder+"/"))
		}
	}
	if len(others) > 0 {
		body += fmt.Sprintf("\n\n[This skill's other files, in %s/: %s]", folder, strings.Join(others, ", "))
	}
	return part(body, args.Offset, room), err
}
