package web

import (
	"mime"
	"testing"
)

func TestADownloadKeepsItsName(t *testing.T) {
	for name, want := range map[string]string{
		"a.txt":             `attachment; filename=a.txt`,
		"%41.txt":           `attachment; filename=%41.txt; filename*=utf-8''%2541.txt`,
		"=?utf-8?q?A?= +.c": `attachment; filename="=?utf-8?q?A?= +.c"; filename*=utf-8''%3D%3Futf-8%3Fq%3FA%3F%3D%20%2B.c`,
		"%41é":              `attachment; filename*=utf-8''%2541%C3%A9`,
	} {
		got := dispositionOf(name)
		if _, read, err := mime.ParseMediaType(got); got != want || err != nil || read["filename"] != name {
			t.Errorf("%q gives %s, which reads as %q (%v)", name, got, read["filename"], err)
		}
	}
}
