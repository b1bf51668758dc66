package seal

import (
	"bytes"
	"strings"
	"testing"
)

func TestOnlyTheSameKeyAndOwnerOpenASecret(t *testing.T) {
	key, _ := ParseKey(strings.Repeat("ab", 32))
	typed, _ := ParseKey(" " + strings.Repeat("AB", 32) + "\r\n")
	other, _ := ParseKey(strings.Repeat("cd", 32))
	sealed := key.Seal("hunter2", "mission")
	if secret, err := typed.Open(sealed, "mission"); secret != "hunter2" || bytes.Contains(sealed, []byte(secret)) {
		t.Errorf("got %q, %v", secret, err)
	}
	if _, err := key.Open(sealed, "another"); err == nil {
		t.Error("opened for another owner")
	}
	if _, err := other.Open(sealed, "mission"); err == nil || other.Check() == key.Check() {
		t.Error("another key is not told apart")
	}
	if _, err := ParseKey("abcd"); err == nil {
		t.Error("accepted a short key")
	}
}
