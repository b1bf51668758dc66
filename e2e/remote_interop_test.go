//go:build interop

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestInteropDelegateToThePythonSDK(t *testing.T) {
	t.Parallel()
	for sdk, path := range map[string]string{"sdk_0_3": "", "sdk_1_0": "/rpc"} {
		t.Run(sdk, func(t *testing.T) {
			t.Parallel()
			desk := newRemoteDesk()
			work := httptest.NewServer(desk)
			t.Cleanup(work.Close)
			agent := startPython(t, sdk, nil, "a2a-python/"+sdk+".py", work.URL)
			newRemoteRig(t, desk, agent.Await(`listening on (\S+)\n`), path, "unchecked").check(t)
		})
	}
}

func (d *remoteDesk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	input, _ := io.ReadAll(r.Body)
	result, ok := d.work(string(input), func(release <-chan struct{}) bool {
		select {
		case <-release:
			return true
		case <-r.Context().Done():
			return false
		}
	})
	if !ok {
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = io.WriteString(w, result)
}
