package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/files"
)

// item is a file, or a folder with all that is under it. A folder's path ends with a slash.
type item struct {
	name, path string
	files      int
	size       int64
}

func (i item) isFolder() bool { return strings.HasSuffix(i.path, "/") }

func (i item) link(agentPath string, place files.Place) string {
	path, query := agentPath+"/files", url.Values{}
	if place.ScopeOf != "" {
		query.Set("mission", place.ScopeOf)
	}
	if i.isFolder() || i.path == "" {
		query.Set("in", i.path)
	} else {
		path += "/" + i.path
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// scopeFilesPath is the page of the files of a mission's scope.
func scopeFilesPath(missionPath, missionID string) string {
	return strings.TrimSuffix(missionPath, "/missions/"+missionID) + "/files?mission=" + missionID
}

// place is the agent's own files, or those of the scope of the mission that the query names.
func (v *visit) place() files.Place {
	return files.Place{AgentID: v.agentID(), ScopeOf: v.r.URL.Query().Get("mission")}
}

// itemsIn lists a folder, with its folders first.
func itemsIn(folder string, files []api.File) []item {
	slices.SortFunc(files, func(a, b api.File) int { return cmp.Compare(a.Path, b.Path) })
	var folders, plain []item
	for _, file := range files {
		rest, within := strings.CutPrefix(file.Path, folder)
		name, _, nested := strings.Cut(rest, "/")
		switch {
		case !within:
		case !nested:
			plain = append(plain, item{name: name, path: file.Path, size: file.Size})
		case len(folders) > 0 && folders[len(folders)-1].name == name:
			folders[len(folders)-1].files++
			folders[len(folders)-1].size += file.Size
		default:
			folders = append(folders, item{name: name, path: folder + name + "/", files: 1, size: file.Size})
		}
	}
	return append(folders, plain...)
}

func (c *console) mountFiles() {
	c.framed(agentRoute+"/files", "", c.filesPage)
	c.page(agentRoute+"/files/{path...}", c.download)
	c.page(missionRoute+"/files/{path...}", c.download)
}

func (c *console) filesPage(s *shell) (templ.Component, error) {
	list, err := c.Files.List(s.ctx, s.caller, s.place())
	trail := []item{{name: "Workspace"}}
	for name := range strings.FieldsFuncSeq(clip(s.r.URL.Query().Get("in"), 512), func(r rune) bool { return r == '/' }) {
		trail = append(trail, item{name: name, path: trail[len(trail)-1].path + name + "/"})
	}
	return filesPage(s, s.place(), trail, itemsIn(trail[len(trail)-1].path, list.Files)), err
}

func (c *console) download(v *visit) error {
	var file files.Download
	var err error
	if v.missionID() != "" {
		file, err = c.Files.OpenOfMission(v.ctx, v.caller, v.agentID(), v.missionID(), v.r.PathValue("path"))
	} else {
		file, err = c.Files.Open(v.ctx, v.caller, v.place(), v.r.PathValue("path"))
	}
	if err == nil {
		web.Attach(v.w, v.r, file.Path, file.Size, file.Send)
	}
	return err
}
