package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
)

const stockJetStream = "jetstream {store_dir: $STORE}\n"

// Every secret of these tests holds this word, which nothing may print.
const tlsSecret = "hunter2"

func TestClusterWithTLSAndPartitions_Long(t *testing.T) {
	t.Parallel()
	const password = "p/a,s@s" + tlsSecret
	authority := tlsIssue(t, nil)
	cluster := startStockNATS(t, 3, t.TempDir(), stockJetStream+tlsSettings(t, authority, "")+fmt.Sprintf("authorization {user: app, password: %q, timeout: 30}", password))
	client := tlsIssue(t, authority)
	d := newStockDeployment(t, "HOUSTON_NATS="+cluster.urls("tls://app:"+url.QueryEscape(password)+"@"),
		"HOUSTON_NATS_CA="+authority.certFile, "HOUSTON_NATS_CERT="+client.certFile, "HOUSTON_NATS_KEY="+client.keyFile,
		"HOUSTON_CONFIG="+harness.WriteConfig(t, "webhooks: {allow: [127.0.0.1]}"))
	delivered := make(chan struct{}, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { delivered <- struct{}{} }))
	defer receiver.Close()

	// The services come before init.
	services := []*harness.Process{d.gateway(t.TempDir()), d.runner(), harness.Start(t, d.env, "webhooker")}
	if result := d.init("--partitions", "2"); !strings.Contains(result.Stdout, "replicas 3, partitions 2") {
		t.Fatalf("init: %+v", result)
	}
	operator := d.operator(services[0])
	services[1].Await("is ready")

	// An organization's partition follows from its id, so founding a few reaches any partition.
	founded := 0
	runUntilUsed := func(partition int) {
		t.Helper()
		for range 100 {
			stream := stockStream(cluster, fmt.Sprintf("HOUSTON_LOG_%d", partition))
			if stream.State.Msgs > 0 {
				if stream.Config.Replicas != 3 {
					t.Errorf("partition %d has %d replicas", partition, stream.Config.Replicas)
				}
				return
			}
			founded++
			member := *operator
			member.Org = harness.Command[printed](operator, "org", "create", "--name", "Team", "--id", fmt.Sprintf("%016x", founded)).ID
			start := harness.JSON(api.StartRequest{Input: member.Org, Webhook: &api.Webhook{URL: receiver.URL}})
			mission := harness.Decode[api.Mission](member.Do(http.MethodPost, harness.Missions(member.CreateAgent("echo", "--program", "echo")), start), http.StatusAccepted)
			if got := member.Finish(mission); got.Result != member.Org {
				t.Fatalf("got %+v", got)
			}
			harness.Receive(t, delivered)
		}
		t.Fatalf("no organization landed on partition %d", partition)
	}
	runUntilUsed(0)
	runUntilUsed(1)
	d.init("--partitions", "3")
	runUntilUsed(2)
	if result := d.tryInit("--partitions", "2"); result.Code == 0 || !strings.Contains(result.Stderr, "can only be added") {
		t.Errorf("fewer partitions: %+v", result)
	}

	// Reconnecting logs a server's URL, and needs the certificates again.
	for _, node := range cluster {
		clients, _ := node.Connz(nil)
		for _, client := range clients.Conns {
			_ = node.DisconnectClientByID(client.Cid)
		}
	}
	for _, service := range services {
		if service.Await("connected to NATS"); strings.Contains(service.Output(), tlsSecret) {
			t.Errorf("the password was printed:\n%s", service.Output())
		}
	}
	requireHealed(operator, operator.Echo(), nil)
}

// stockStream is the fullest copy of a stream.
func stockStream(cluster stockNATS, name string) (fullest server.StreamDetail) {
	for _, node := range cluster {
		info, _ := node.Jsz(&server.JSzOptions{Accounts: true, Streams: true, Config: true})
		for _, account := range info.AccountDetails {
			for _, stream := range account.Streams {
				if stream.Name == name && stream.State.Msgs >= fullest.State.Msgs {
					fullest = stream
				}
			}
		}
	}
	return fullest
}

func TestNATSCredentials_Long(t *testing.T) {
	t.Parallel()
	authority, stranger := tlsIssue(t, nil), tlsIssue(t, nil)
	certificate := func(issuer *tlsIdentity) []string {
		client := tlsIssue(t, issuer)
		return []string{"--nats-cert", client.certFile, "--nats-key", client.keyFile}
	}
	trust := []string{"--nats-ca", authority.certFile}
	mutual := slices.Concat(trust, certificate(authority))
	_, user, seed := newNKey(nkeys.CreateUser)
	_, _, otherSeed := newNKey(nkeys.CreateUser)
	accounts, creds := operatorMode(t)
	_, otherCreds := operatorMode(t)
	type login struct {
		prefix string
		flags  []string
	}
	const refused, wantsCertificate = "refused the credentials", "wants a client certificate"
	for name, test := range map[string]struct {
		settings     string
		right, wrong login
		cause        string
	}{
		"password":           {"authorization {user: app, password: hunter2}", login{"app:hunter2@", nil}, login{"nats://app:hunter22@", nil}, refused},
		"token":              {"authorization {token: hunter2}", login{"nats://hunter2@", nil}, login{"nats://hunter22@", nil}, refused},
		"nkey":               {"authorization {users: [{nkey: " + user + "}]}", login{"", []string{"--nats-nkey", saveFile(t, "seed", append(seed, "\r\n"...))}}, login{"", []string{"--nats-nkey", saveFile(t, "seed", otherSeed)}}, refused},
		"creds":              {accounts, login{"", []string{"--nats-creds", creds}}, login{"", []string{"--nats-creds", otherCreds}}, refused},
		"another authority":  {tlsSettings(t, authority, ""), login{"", mutual}, login{"", append(certificate(authority), "--nats-ca", stranger.certFile)}, "certificate is not trusted"},
		"no certificate":     {tlsSettings(t, authority, ""), login{"tls://", mutual}, login{"tls://", trust}, wantsCertificate},
		"wrong certificate":  {tlsSettings(t, authority, "handshake_first: true"), login{"", append(mutual, "--nats-tls-first")}, login{"", slices.Concat(trust, certificate(stranger), []string{"--nats-tls-first"})}, wantsCertificate},
		"nkey in UTF-16":     {"authorization {users: [{nkey: " + user + "}]}", login{"", resaved(t, "--nats-nkey", saveFile(t, "seed", seed))}, login{}, refused},
		"creds in UTF-16":    {accounts, login{"", resaved(t, "--nats-creds", creds)}, login{"", resaved(t, "--nats-creds", otherCreds)}, refused},
		"PEM in UTF-16":      {tlsSettings(t, authority, ""), login{"", resaved(t, mutual...)}, login{"", resaved(t, trust...)}, wantsCertificate},
		"server without TLS": {"", login{"", nil}, login{"tls://", nil}, "has no TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nats, d := startStockNATS(t, 1, t.TempDir(), stockJetStream+test.settings), newStockDeployment(t)
			flags := func(l login) []string { return append([]string{"--nats", nats.urls(l.prefix)}, l.flags...) }
			// The wait is longer than the harness's, so init must give up because it was refused.
			if result := d.tryInit(append(flags(test.wrong), "--wait", "1h")...); result.Code != 1 || !strings.Contains(result.Stderr, test.cause) || strings.Contains(result.Stderr, tlsSecret) {
				t.Errorf("init: %+v", result)
			}
			d.init(flags(test.right)...)
			mint := func(l login) harness.Result {
				return harness.Run(t, nil, "", append([]string{"token", "recover", "--wait", "1h"}, flags(l)...)...)
			}
			if minted, denied := mint(test.right), mint(test.wrong); !strings.HasPrefix(minted.Stdout, "hsa_") || !strings.Contains(denied.Stderr, test.cause) {
				t.Errorf("token recover: %+v, and with the wrong flags %+v", minted, denied)
			}
			wrong := harness.Start(t, d.env, append([]string{"webhooker"}, flags(test.wrong)...)...)
			wrong.Await(test.cause)
			right := harness.Start(t, d.env, append([]string{"webhooker"}, flags(test.right)...)...)
			right.Await("is ready")
			clients, _ := nats[0].Connz(nil)
			for _, client := range clients.Conns {
				_ = nats[0].DisconnectClientByID(client.Cid)
			}
			if right.Await("connected to NATS"); strings.Contains(wrong.Output()+right.Output(), tlsSecret) {
				t.Error("a secret was printed")
			}
		})
	}
}

func TestNATSFlagsThatCannotWork(t *testing.T) {
	t.Parallel()
	nats := startStockNATS(t, 1, t.TempDir(), stockJetStream)
	address, junk := nats.urls(""), saveFile(t, "junk", []byte(tlsSecret))
	nats[0].stop()
	for cause, env := range map[string][]string{
		"%2F":                         {"HOUSTON_NATS=nats://app:hunter2/x@" + address},
		"server 1 is not a URL":       {"HOUSTON_NATS=nats://app:12/hunter2@" + address},
		"different credentials":       {"HOUSTON_NATS=hunter2@" + address + ",hunter22@" + address},
		"no server answers":           {"HOUSTON_NATS=hunter2@" + address, "HOUSTON_WAIT=100ms"},
		"--nats-ca: ":                 {"HOUSTON_NATS=" + address, "HOUSTON_NATS_CA=" + junk},
		"--nats-nkey: ":               {"HOUSTON_NATS=" + address, "HOUSTON_NATS_NKEY=" + junk},
		"--nats-creds: ":              {"HOUSTON_NATS=" + address, "HOUSTON_NATS_CREDS=" + junk + ".absent"},
		"--nats-key together":         {"HOUSTON_NATS=" + address, "HOUSTON_NATS_CERT=" + junk},
		"HOUSTON_NATS_FILE: open":     {"HOUSTON_NATS_FILE=" + junk + ".absent"},
		"either HOUSTON_SECRET_KEY o": {"HOUSTON_SECRET_KEY_FILE=" + junk},
	} {
		if result := newStockDeployment(t, env...).tryInit(); result.Code != 1 || !strings.Contains(result.Stderr, cause) || strings.Contains(result.Stderr, tlsSecret) {
			t.Errorf("want %q, got %+v", cause, result)
		}
	}
}

func TestInitChecksThatNATSSyncs(t *testing.T) {
	t.Parallel()
	const syncing = "jetstream {store_dir: $STORE, sync_interval: always}"
	careful, three := startStockNATS(t, 1, t.TempDir(), syncing), startStockNATS(t, 3, t.TempDir(), syncing)
	hasty := startStockNATS(t, 1, t.TempDir(), stockJetStream)
	// These secrets come from files, as an editor on Windows saves them.
	d := stockDeployment{t: t, dir: t.TempDir(), env: []string{
		"HOUSTON_SECRET_KEY_FILE=" + saveFile(t, "key", []byte("\uFEFF"+natstest.SecretKey+"\r\n")),
		"HOUSTON_NATS_FILE=" + saveFile(t, "urls", []byte(careful.urls("")+"\r\n")),
	}}
	monitor := careful[0].MonitorAddr().String()
	for cause, args := range map[string][]string{
		"no monitoring port of server node0 was named": nil,
		"404":                                 {"--nats-monitor", monitor + "/absent"},
		"node0 lacks `sync_interval: always`": {"--nats", hasty.urls(""), "--nats-monitor", "http://" + hasty[0].MonitorAddr().String() + "/"},
		"no monitoring port of server":        {"--nats", hasty.urls(""), "--nats-monitor", monitor},
		"has 3 servers that store, and --nats-monitor names 1": {"--nats", three[:1].urls(""), "--nats-monitor", three[0].MonitorAddr().String()},
	} {
		if result := d.tryInit(args...); result.Code != 1 || !strings.Contains(result.Stderr, cause) || !strings.Contains(result.Stderr, "--allow-unsynced") {
			t.Errorf("want %q, got %+v", cause, result)
		}
	}
	if stockStream(slices.Concat(careful, hasty, three), "HOUSTON_CONTROL").Name != "" {
		t.Error("a refused init made streams")
	}
	if result := d.init("--nats-monitor", monitor); result.Stderr != "" || !strings.Contains(result.Stdout, "sync every write: node0") {
		t.Errorf("a server that syncs: %+v", result)
	}
	file := filepath.Join(t.TempDir(), "backup.zip")
	operate[struct{}](t, d.env, "backup", file)
	requireRefused(t, "--allow-unsynced", d.env, "restore", file, "--nats", hasty.urls(""))
	if result := d.init("--nats", hasty.urls(""), "--allow-unsynced"); !strings.Contains(result.Stdout, "Not checked") {
		t.Errorf("waived: %+v", result)
	}

	for path, code := range map[string]int{"/healthz": 0, "/absent": 1} {
		if result := harness.Run(t, nil, "", "health", monitor+path); result.Code != code {
			t.Errorf("health %s: %+v", path, result)
		}
	}
}
