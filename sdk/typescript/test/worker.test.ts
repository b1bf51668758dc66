import assert from "node:assert/strict";
import { on, once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { describe, test } from "node:test";
import { createServer } from "node:tls";
import { build } from "esbuild";
import { Worker } from "houston";
import { forwardProxy } from "./proxy.js";
import { all, exec, gate, launch, listen, quiet, scratch, sdk, serve } from "./rig.js";

const server = await serve();
const { url, client, apiKey } = server;
const program = join(sdk, "build/test/program.js");
const result = async (agent: string, input: string) => client.wait(await client.start(agent, input));

async function start(pool: string, env: NodeJS.ProcessEnv = {}, args = [program]) {
  return launch(process.execPath, args, { HOUSTON_URL: url, HOUSTON_WORKER_TOKEN: await server.pool(pool), POOL: pool, ...env }, sdk);
}

describe("a worker", { concurrency: true }, () => {
  const bundle = join(scratch, "bundle.cjs");
  const preload = "data:text/javascript,import{isMainThread}from'node:worker_threads';if(!isMainThread)throw(Error('preloaded'))";
  const ways = {
    bundled: { args: [bundle], env: {} },
    tsx: { args: ["--import", "tsx", "test/program.ts"], env: {} },
    preloaded: { args: ["--import", preload, program], env: { NODE_OPTIONS: `--import=${preload}` } },
  };
  for (const [pool, { args, env }] of Object.entries(ways)) {
    test(`names its lease through a proxy while a step blocks: ${pool}`, async () => {
      if (args[0] === bundle)
        await build({
          entryPoints: [program],
          outfile: bundle,
          bundle: true,
          platform: "node",
          minify: true,
          keepNames: true,
          target: "es2020",
        });
      const proxy = await forwardProxy();
      const worker = await start(pool, { ...env, HTTP_PROXY: proxy.url }, args);
      const ended = result(pool, `block ${join(scratch, pool)}`);
      await worker.says(/blocking/);
      for await (const [body] of on(proxy.seen, "Heartbeat")) if (/"leases":\["/.test(body as string)) break;
      writeFileSync(join(scratch, pool), "");
      assert.equal((await ended).result, "block done");
      assert.equal(await worker.stop("SIGTERM"), 0);
    });
  }

  test("and a client reach TLS by CONNECT, and verify its certificate", async () => {
    const [key, cert] = [join(scratch, "key.pem"), join(scratch, "cert.pem")];
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=DNS:localhost";
    await exec("openssl", [...request.split(" "), "-keyout", key, "-out", cert]);
    const front = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (socket) => {
      pipeline(socket, connect(Number(new URL(url).port), "127.0.0.1"), socket, () => undefined);
    });
    const [port, proxy] = [await listen(front), await forwardProxy()];
    const env = { HOUSTON_URL: `https://localhost:${port}`, https_proxy: proxy.url, NODE_EXTRA_CA_CERTS: cert, HOUSTON_API_KEY: apiKey };
    const worker = await start("tls", env);
    await worker.says(/serving pool "tls"/);
    assert.equal(proxy.tunnels[0], `localhost:${port}`);
    assert.equal((await result("tls", "hello")).result, "hello done");
    await worker.stop("SIGTERM");

    const script = `import { Client } from "houston"; const c = new Client({ retryFor: Number(process.env.RETRY ?? 600) });
      await c.start("Echo", "Hi").then((m) => c.wait(m)).then((m) => console.log(m.result), (e) => console.log(e.message));`;
    const ask = async (more: NodeJS.ProcessEnv) => {
      proxy.tunnels.length = 0;
      const { stdout } = await exec(process.execPath, ["--input-type=module", "-e", script], { cwd: sdk, env: { ...env, ...more } });
      return `${proxy.tunnels.length} ${stdout}`;
    };
    assert.equal(await ask({}), "1 Hi\n");
    assert.equal(await ask({ NO_PROXY: "example.com, LOCALHOST" }), "0 Hi\n");
    assert.match(await ask({ NODE_EXTRA_CA_CERTS: undefined }), /self-signed certificate/);
    assert.match(await ask({ HOUSTON_URL: `https://127.0.0.1:${port}` }), /does not match certificate/);
    assert.match(await ask({ https_proxy: proxy.url.replace("me:", "you:"), RETRY: "0" }), /answered 407 to CONNECT/);
    assert.match(await ask({ https_proxy: "socks5://127.0.0.1" }), /HTTPS_PROXY must be an http or https URL/);
  });

  test("fails a turn whose write a proxy finds too large, and serves the next", async () => {
    await start("limited", { HTTP_PROXY: (await forwardProxy(50_000)).url });
    assert.match((await result("limited", "large")).error ?? "", /could not store what it did: HTTP 413/);
    assert.equal((await result("limited", "small")).result, "small done");
  });

  test("outlives a turn's unhandled rejection, but no other", async () => {
    const worker = await start("stray");
    assert.equal((await result("stray", "stray")).result, "stray done");
    await worker.says(/has not handled a rejection: Error: nobody awaits this/);
    assert.equal(await worker.stop("SIGUSR2"), 1);
    await worker.says(/outside any turn/);
  });

  test("serves two pools inside a program, and aborts a step whose mission is canceled", async () => {
    const [running, aborted, stop] = [gate(), gate(), new AbortController()];
    const worker = new Worker({ url, token: await server.pool("first"), logger: quiet })
      .agent(" First ", (turn) => turn.step("hang", ({ signal }) => (running.open(), once(signal, "abort").then(() => aborted.open()))))
      .agent(
        "second",
        (turn) => turn.step("shown", (order) => turn.text("half \ud83d").then(() => order.id), { args: [{ id: "\ud83d" }] }),
        {
          token: await server.pool("second"),
        },
      );
    const serving = worker.serve(stop.signal);
    const mission = await client.start("first", "Hang");
    await running.opened;
    await client.cancel(mission);
    await aborted.opened;
    const frames = await all(client.events(await client.start("second", "Go")));
    assert.deepEqual([frames.find(({ type }) => type === "text")?.data, frames.at(-1)?.type], ["half \ufffd", "done"]);
    stop.abort();
    await serving;
  });

  test("says what is wrong with its setup", async () => {
    const serving = (token: string) =>
      new Worker({ url, token, logger: quiet }).agent("setup", () => "").serve(new AbortController().signal);
    await assert.rejects(serving(""), /set HOUSTON_WORKER_TOKEN/);
    await assert.rejects(serving(apiKey), /refused the token.*houston worker token --pool setup/);
    assert.throws(() => new Worker({ url: "localhost:8080" }), /URL must be like/);
    assert.throws(() => new Worker({ url, capacity: 0 }), /capacity/);
    assert.throws(() => new Worker({ url }).agent("my pool", () => ""), /a pool's name/);
    assert.throws(() => new Worker({ url, token: "hsw_1" }).agent("a", () => "").agent("b", () => ""), /give "b" its own/);
  });
});

test("NO_PROXY is read as other programs read it", async () => {
  const { proxyFor } = (await import(join(sdk, "dist/node/proxy.js"))) as { proxyFor: (url: URL, env: object) => URL | undefined };
  const direct = (to: string, NO_PROXY: string) => proxyFor(new URL(to), { HTTP_PROXY: "proxy.test:3128", NO_PROXY }) === undefined;
  for (const pattern of ["*", "b.test", ".b.test", "*.b.test", "x, A.B.TEST:80"]) assert.ok(direct("http://a.b.test", pattern), pattern);
  for (const pattern of ["", "ab.test", "est", "a.b.test:81", "10.0.0.0/8"]) assert.ok(!direct("http://a.b.test", pattern), pattern);
  assert.ok(direct("http://10.1.2.3", "10.0.0.0/8") && direct("http://[fd00::1]", "fd00::1") && direct("http://127.0.0.1:8080", ""));
  assert.ok(!direct("http://11.1.2.3", "10.0.0.0/8,11.0.0.0/99"));
});
