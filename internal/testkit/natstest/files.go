package natstest

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Dirs are the nodes' folders.
func (c *Cluster) Dirs() (dirs []string) {
	for _, options := range c.options {
		dirs = append(dirs, options.StoreDir)
	}
	return dirs
}

// FilesWith lists the files under the folders that hold a text, plain or within base64.
func FilesWith(t testing.TB, text string, dirs ...string) (found []string) {
	t.Helper()
	forms := [][]byte{[]byte(text)}
	for shift := range 3 {
		whole := text[shift:][:(len(text)-shift)/3*3]
		forms = append(forms, []byte(base64.StdEncoding.EncodeToString([]byte(whole))))
	}
	for _, dir := range dirs {
		files := os.DirFS(dir)
		err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
			var content []byte
			if err == nil && entry.Type().IsRegular() {
				content, err = fs.ReadFile(files, path)
			}
			if slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Contains(content, form) }) {
				found = append(found, filepath.Join(dir, path))
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil // A running server removed it.
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return found
}
