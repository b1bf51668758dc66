package mcptools

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/services/runner/internal/tools/tool"
)

const maxName = 64

var notInName = regexp.MustCompile(`^[0-9]|[^A-Za-z0-9_-]`)

func (s *server) tools(ctx context.Context) ([]tool.Tool, error) {
	ctx, end := s.begin(ctx, connectTimeout)
	defer end()
	session, err := s.acquire(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the MCP server %q: %w", s.name, err)
	}
	defer s.release(session)
	tools, err := s.list(ctx, session)
	if err != nil {
		return nil, fmt.Errorf("cannot list the tools of the MCP server %q: %w", s.name, s.failure(session.link, err))
	}
	slices.SortStableFunc(tools, func(a, b tool.Tool) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(tools, func(a, b tool.Tool) bool { return a.Name == b.Name }), nil
}

func (s *server) list(ctx context.Context, session *session) (tools []tool.Tool, _ error) {
	for cursor := ""; ; {
		var page *mcp.ListToolsResult
		exact, err := session.request(ctx, func(ctx context.Context) (err error) {
			page, err = session.client.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			return err
		})
		if err != nil {
			return nil, err
		}
		schemas := schemasOf(exact)
		for _, offered := range page.Tools {
			if tools = append(tools, s.describe(offered, schemas[offered.Name])); len(tools) > maxTools {
				return nil, fmt.Errorf("it has more than %d", maxTools)
			}
		}
		if cursor = page.NextCursor; cursor == "" {
			return tools, nil
		}
	}
}

// describe turns what a server offers into a tool that every provider takes.
func (s *server) describe(offered *mcp.Tool, inputSchema object) tool.Tool {
	var hints mcp.ToolAnnotations
	if offered.Annotations != nil {
		hints = *offered.Annotations
	}
	readOnly := hints.ReadOnlyHint || slices.Contains(s.spec.ReadOnly, offered.Name)
	schema, rules := splitSchema(inputSchema)
	if schema = []byte(s.secrets.Replace(string(schema))); !json.Valid(schema) {
		schema, _ = splitSchema(nil) // The secret was more than a string in it.
	}
	return tool.Tool{
		Name:        toolName(s.name, s.secrets.Replace(offered.Name)),
		Alias:       s.name + "__" + s.secrets.Replace(offered.Name),
		Group:       s.name,
		Description: s.secrets.Replace(offered.Description + rules),
		Schema:      schema,
		ReadOnly:    readOnly,
		Idempotent:  readOnly || hints.IdempotentHint || slices.Contains(s.spec.Idempotent, offered.Name),
		Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
			return s.call(ctx, offered.Name, call)
		},
	}
}

// schemasOf returns the input schemas in a page of tools, by name. Of two with one name, the first counts.
func schemasOf(page any) map[string]object {
	fields, _ := page.(object)
	tools, _ := fields["tools"].([]any)
	schemas := map[string]object{}
	for _, offered := range slices.Backward(tools) {
		members, _ := offered.(object)
		name, _ := members["name"].(string)
		schemas[name], _ = members["inputSchema"].(object)
	}
	return schemas
}

// toolName is server__tool. Where that is no valid name, or another pair could give it too, it is
// mended and ends in a hash of the pair. It depends on no other tool, so that it never changes.
func toolName(server, name string) string {
	plain := server + "__" + name
	mended := notInName.ReplaceAllString(plain, "_")
	if mended == plain && len(plain) <= maxName && strings.Index(plain, "__") == len(server) {
		return plain
	}
	hash := sha256.Sum256([]byte(server + "/" + name))
	suffix := fmt.Sprintf("_%x", hash[:4])
	return mended[:min(len(mended), maxName-len(suffix))] + suffix
}

// splitSchema returns a schema whose top is a plain object, as providers demand, and in words
// the rules that had to leave it. The server still enforces them.
func splitSchema(given object) (schema json.RawMessage, rules string) {
	top, moved := object{}, object{}
	maps.Copy(top, given)
	if top["type"] = "object"; top["properties"] == nil {
		top["properties"] = struct{}{}
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "enum"} {
		if rule, has := top[keyword]; has {
			moved[keyword] = rule
			delete(top, keyword)
		}
	}
	if len(moved) > 0 {
		text, _ := json.Marshal(moved) // It was decoded from JSON, as was the rest.
		rules = "\n\nThe arguments must also fit this JSON Schema: " + string(text)
	}
	schema, _ = json.Marshal(top)
	return schema, rules
}
