package egress

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// stubbed is a guard that asks no name server. Check never dials.
func stubbed(t *testing.T, allow ...string) *Guard {
	t.Helper()
	guard, err := New(allow)
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]string{
		"public.example":  "93.184.216.34 2606:2800:220:1::1",
		"private.example": "10.1.2.3",
		"mixed.example":   "93.184.216.34 192.168.0.1",
		"mapped.example":  "::ffff:10.1.2.3",
		"localhost":       "127.0.0.1 ::1",
	}
	guard.lookup = func(_ context.Context, _, host string) (addresses []netip.Addr, err error) {
		for text := range strings.FieldsSeq(names[canonical(host)]) {
			addresses = append(addresses, netip.MustParseAddr(text))
		}
		if addresses == nil {
			err = errors.New("no such host")
		}
		return addresses, err
	}
	return guard
}

func checkAll(t *testing.T, guard *Guard, cases map[error][]string) {
	t.Helper()
	for want, urls := range cases {
		for _, url := range urls {
			if got := guard.Check(t.Context(), url); !errors.Is(got, want) {
				t.Errorf("%.60q: got %v, want %v", url, got, want)
			}
		}
	}
}

func TestCheckWithNoExceptions(t *testing.T) {
	t.Parallel()
	checkAll(t, stubbed(t), map[error][]string{
		nil: {
			"https://public.example/hook?token=1", "HTTPS://Public.Example.:8443", "https://user:password@public.example",
			"https://unresolved.example", "https://93.184.216.34", "https://[2606:2800:220:1::1]:8443",
		},
		ErrNotHTTPS: {"http://public.example", "http://93.184.216.34", "http://unresolved.example", "http://127.0.0.1"},
		ErrNotPublic: {
			"https://127.0.0.1", "https://127.0.0.1.", "https://10.0.0.1", "https://172.16.0.1", "https://192.168.1.1", "https://169.254.0.7",
			"https://100.64.0.1", "https://0.0.0.0", "https://224.0.0.1", "https://255.255.255.255",
			"https://[::1]", "https://[::]", "https://[fe80::1%25eth0]", "https://[fd00::1]",
			"https://[::ffff:127.0.0.1]", "https://[64:ff9b::a00:1]", "https://[2002:a00:1::]",
			"https://private.example", "https://mixed.example", "https://mapped.example", "https://public.example@10.0.0.1",
			"https://localhost", "https://LOCALHOST.", "https://a.localhost", "https://nats", "https://db.internal", "https://a.svc.cluster.local",
		},
		errHost: {"https://2130706433", "https://127.1", "https://0x7f.0.0.0x1", "https://0177.0.0.1", "https://１２７.０.０.１", "https://a..example"},
		errMalformed: {
			"", "public.example/hook", "ftp://public.example", "https://", "https:///hook", "https:public.example",
			"https://public.example:0", "https://public.example:65536", "https://public.example/\r\nX: y", "https://a b.example",
		},
		errTooLong: {"https://public.example/" + strings.Repeat("a", maxURL)},
	})
}

func TestCheckWithExceptions(t *testing.T) {
	t.Parallel()
	checkAll(t, stubbed(t, "127.0.0.1", "10.0.0.0/8", " Hooks.Internal. ", "fd00::/8"), map[error][]string{
		nil: {
			"http://127.0.0.1:9000", "https://127.0.0.1", "http://[::ffff:127.0.0.1]", "http://localhost", "http://[fd00::1]",
			"http://10.9.9.9", "http://private.example", "http://mapped.example", "http://hooks.internal", "https://public.example",
		},
		ErrNotHTTPS:  {"http://public.example", "http://unresolved.example", "http://127.0.0.2"},
		ErrNotPublic: {"https://127.0.0.2", "https://[::1]", "https://mixed.example", "https://other.hooks.internal"},
	})
}

func TestNewRefusesWhatIsNoHost(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{"", "http://hooks.internal", "127.0.0.1:9000", "*.internal", "10.0.0.0/33", "10.0.0.256"} {
		if _, err := New([]string{entry}); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}

func TestASilentNameServerDelaysCheckOnlyBriefly(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		guard, began := stubbed(t), time.Now()
		guard.lookup = func(ctx context.Context, _, _ string) ([]netip.Addr, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		if err := guard.Check(t.Context(), "https://public.example"); err != nil || time.Since(began) != 2*time.Second {
			t.Errorf("got %v after %s", err, time.Since(began))
		}
	})
}
