package api

// File describes a file of an agent's workspace.
type File struct {
	// Path is relative, with / between folders.
	Path string `json:"path"`
	Size int64  `json:"size"`
	// SHA256 is the content's hash, in hex.
	SHA256 string `json:"sha256"`
}

// FileList is all the files of a workspace, in the order of their paths.
type FileList struct {
	Files []File `json:"files"`
}

// CodeWorkspaceFull is the code of an [Error] for a file that would pass a workspace's total size or count.
const CodeWorkspaceFull = "workspace_full"
