package houston

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const docsIndex = "docs/README.md"

// TestDocs checks the links of every Markdown file, the index, and the paths that docs and code give for one another.
func TestDocs(t *testing.T) {
	// New files count before they are added. Ignored ones never do, since a clone lacks them.
	listed, err := exec.Command("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("git is not installed, or this is no checkout")
	}
	files := strings.Split(string(listed), "\x00")
	if !slices.Contains(files, docsIndex) {
		t.Fatalf("git does not list %s: %v", docsIndex, err)
	}
	for _, flaw := range checkDocs(os.DirFS("."), files) {
		t.Error(flaw)
	}
}

func TestDocsCheckFindsEachFlaw(t *testing.T) {
	// Spelled out, these would fail the check of this file.
	page, gone := path.Join("docs", "guides", "a.md"), path.Join("docs", "gone.md")
	sound := map[string]string{
		docsIndex:          "[A](guides/a.md#the-max_turns-flag--more) [again](guides/a.md#a-1) [code](../pkg/) [out](https://example.com/x.md)",
		page:               "# A\n## The `max_turns` *flag* & more!\n## A\n[up](#a) `pkg/client.Start` `pkg/*/c.go` `pkg/NAME`\n```sh\n# [no](link.md)\ncd pkg && go test ./client/...\n```\n",
		"pkg/client/c.go":  "// See " + page + ", not https://example.com/docs/b.md.",
		"deploy/rules.yml": "",
	}
	for _, c := range []struct{ file, added, want string }{
		{page, "", ""},
		{page, "[x](b.md)", "links to b.md, which does not exist"},
		{page, "| x |\n| - |\n| [x](A.md) |", "links to A.md, which does not exist"},
		{page, "[x][y]\n\n[y]: b.md", "links to b.md, which does not exist"},
		{page, "![x](b.png)", "links to b.png, which does not exist"},
		{page, "[x](#a-2)", "has no such heading"},
		{page, "[x](../README.md#a)", "has no such heading"},
		{gone, "# Gone", "is not in the index"},
		{"pkg/client/c.go", " " + gone, "mentions " + gone},
		{"deploy/rules.yml", "# See " + gone + ".", "mentions " + gone},
		{"docker-compose.yml", "# " + gone, "mentions " + gone},
		{page, "`internal/gone`", "names internal/gone,"},
		{page, "`pkg/client/gone.go`", "names pkg/client/gone.go,"},
		{page, "```sh\ngo test -run X ./gone/... -v\n```", "names gone,"},
		{page, "`cd pkg && go test ./deploy`", "names pkg/deploy,"},
	} {
		tree, files := fstest.MapFS{c.file: {}}, []string{}
		for name, content := range sound {
			tree[name] = &fstest.MapFile{Data: []byte(content)}
		}
		tree[c.file].Data = append(tree[c.file].Data, "\n"+c.added...)
		for name := range tree {
			files = append(files, name)
		}
		got := checkDocs(tree, files)
		if len(got) != min(len(c.want), 1) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("with %q in %s: got %q, want %q", c.added, c.file, got, c.want)
		}
	}
}

var (
	// mentionsDocs matches the files that may send their readers to a page of the manual.
	mentionsDocs = regexp.MustCompile(`\.go$|^deploy/|^docker-compose\.yml$`)
	docsMention  = regexp.MustCompile(`(?:^|[^\w/.-]|\.\./)(docs/[\w/-]+\.md)`)
	sourcePath   = regexp.MustCompile(`(?:^|[\s("'=])(?:\./)?((?:internal|services|pkg|e2e|cmd|proto|examples|deploy)/[\w./*-]*)`)
	goCommand    = regexp.MustCompile(`(?:cd (\S+) && )?(?:\w+=\S+ )*go (?:test|run|build) ([^&|;#\n]*)`)
	// notAFile is what may follow a real path: a Go name, a placeholder in capitals, or go's "...".
	notAFile  = regexp.MustCompile(`\.[A-Z][\w.]*$|/[A-Z]+(/.*)?$|[/.]+$`)
	notInSlug = regexp.MustCompile(`[^\pL\pM\pN_ -]`)
)

// checkDocs returns what is wrong with the files of a tree.
func checkDocs(tree fs.FS, files []string) (flaws []string) {
	report := func(format string, args ...any) { flaws = append(flaws, fmt.Sprintf(format, args...)) }
	exists, pages, sources := map[string]bool{".": true}, map[string]markdownPage{}, map[string]string{}
	for _, name := range files {
		if info, err := fs.Stat(tree, name); err != nil || info.IsDir() {
			continue // It was deleted, and git has not been told yet.
		}
		for part := name; part != "."; part = path.Dir(part) {
			exists[part] = true
		}
		isPage := path.Ext(name) == ".md"
		if !isPage && !mentionsDocs.MatchString(name) {
			continue
		}
		if content, err := fs.ReadFile(tree, name); err != nil {
			report("%v", err)
		} else if isPage {
			pages[name] = parseMarkdown(content)
		} else {
			sources[name] = string(content)
		}
	}

	indexed := map[string]bool{docsIndex: true}
	for name, page := range pages {
		for _, link := range page.links {
			target, flaw := followLink(name, link, exists, pages)
			if flaw != "" {
				report("%s links to %s, %s", name, link, flaw)
			}
			indexed[target] = indexed[target] || name == docsIndex
		}
		if name == "CHANGELOG.md" {
			continue // It names folders as they were at the time.
		}
		for _, named := range pathsIn(page.code) {
			if !exists[named] && !matchesAny(named, files) {
				report("%s names %s, which does not exist", name, named)
			}
		}
	}
	for name := range pages {
		if strings.HasPrefix(name, "docs/") && !indexed[name] {
			report("%s is not in the index, %s", name, docsIndex)
		}
	}
	for name, source := range sources {
		for _, match := range docsMention.FindAllStringSubmatch(source, -1) {
			if !exists[match[1]] {
				report("%s mentions %s, which does not exist", name, match[1])
			}
		}
	}
	slices.Sort(flaws)
	return slices.Compact(flaws)
}

// followLink returns the file that a link on a page leads to. It does not follow links to other sites.
func followLink(from, link string, exists map[string]bool, pages map[string]markdownPage) (target, flaw string) {
	address, err := url.Parse(link)
	switch {
	case err != nil:
		return "", "which is no URL"
	case address.Scheme != "" || address.Host != "":
		return "", ""
	case address.Path == "":
		target = from
	case path.IsAbs(address.Path):
		target = path.Join(".", address.Path)
	default:
		target = path.Join(path.Dir(from), address.Path)
	}
	if !exists[target] {
		return target, "which does not exist"
	}
	if page, isPage := pages[target]; isPage && address.Fragment != "" && !page.anchors[address.Fragment] {
		return target, "but " + target + " has no such heading"
	}
	return target, ""
}

// pathsIn finds the repository's paths in pieces of code, and the packages that go commands name.
func pathsIn(code []string) (paths []string) {
	for _, piece := range code {
		for _, match := range goCommand.FindAllStringSubmatch(piece, -1) {
			for argument := range strings.FieldsSeq(match[2]) {
				if strings.HasPrefix(argument, "./") {
					paths = append(paths, path.Join(".", match[1], notAFile.ReplaceAllString(argument, "")))
				}
			}
		}
		for _, match := range sourcePath.FindAllStringSubmatch(piece, -1) {
			paths = append(paths, notAFile.ReplaceAllString(match[1], ""))
		}
	}
	return paths
}

func matchesAny(pattern string, files []string) bool {
	return slices.ContainsFunc(files, func(name string) bool {
		for ; name != "."; name = path.Dir(name) {
			if matched, _ := path.Match(pattern, name); matched {
				return true
			}
		}
		return false
	})
}

type markdownPage struct {
	anchors map[string]bool
	// links has the targets of links and images.
	links []string
	// code has the text in backticks, and the lines of code blocks.
	code []string
}

func parseMarkdown(source []byte) markdownPage {
	page := markdownPage{anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // This returns no error.
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			// GitHub drops punctuation, turns each space into a hyphen, and numbers the repeats.
			slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(plainText(node, source)), ""), " ", "-")
			anchor := slug
			for repeat := 1; page.anchors[anchor]; repeat++ {
				anchor = fmt.Sprint(slug, "-", repeat)
			}
			page.anchors[anchor] = true
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		case *ast.CodeSpan:
			page.code = append(page.code, plainText(node, source))
		case *ast.FencedCodeBlock:
			page.code = slices.AppendSeq(page.code, strings.Lines(string(node.Lines().Value(source))))
		}
		return ast.WalkContinue, nil
	})
	return page
}

func plainText(node ast.Node, source []byte) string {
	if leaf, isText := node.(*ast.Text); isText {
		return string(leaf.Value(source))
	}
	var joined strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		joined.WriteString(plainText(child, source))
	}
	return joined.String()
}
