// A `houston serve` of the built binary, and other processes, which all end with the test file.
import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import type { AddressInfo, Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Client } from "houston";

export const sdk = fileURLToPath(new URL("../..", import.meta.url));
export const repository = join(sdk, "../..");
export const scratch = mkdtempSync(join(tmpdir(), "houston-typescript-"));
export const exec = promisify(execFile);

const binary = join(repository, "bin/houston");
const children: ChildProcess[] = [];

after(async () => {
  await Promise.all(children.map((child) => stop(child, "SIGKILL")));
  rmSync(scratch, { recursive: true, force: true });
});

async function stop(child: ChildProcess, signal: NodeJS.Signals): Promise<number | null> {
  if (child.kill(signal)) await once(child, "exit");
  return child.exitCode;
}

export function launch(command: string, args: string[], env: NodeJS.ProcessEnv, cwd = scratch) {
  const child = spawn(command, args, { cwd, env: { PATH: process.env.PATH, ...env } });
  children.push(child);
  const closed = once(child, "close").then(() => child.exitCode);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk: Buffer) => {
      output += String(chunk);
      child.emit("output");
    });
  }
  const says = async (pattern: RegExp) => {
    while (!pattern.test(output)) {
      const open = await Promise.race([once(child, "output"), closed.then(() => false)]);
      assert.ok(open || pattern.test(output), `it ended before it said ${pattern}:\n${output}`);
    }
    return pattern.exec(output) ?? [];
  };
  return { says, closed, output: () => output, stop: (signal: NodeJS.Signals) => stop(child, signal) };
}

export async function serve(config: object = {}) {
  const data = mkdtempSync(join(scratch, "data-"));
  writeFileSync(join(data, "houston.yaml"), JSON.stringify(config));
  const start = async (address: string) => {
    const server = launch(binary, ["serve", "--config", join(data, "houston.yaml"), "--listen", address], { HOUSTON_DATA: data });
    return { ...server, url: (await server.says(/houston is ready at (\S+)\n/))[1] ?? "" };
  };
  let server = await start("127.0.0.1:0");
  const { url } = server;
  const { apiKey, accountToken } = JSON.parse(readFileSync(join(data, "credentials.json"), "utf8")) as {
    apiKey: string;
    accountToken: string;
  };
  const cli = async (...args: string[]) => {
    const { stdout } = await exec(binary, [...args, "--json"], { env: { HOUSTON_DATA: data } });
    return JSON.parse(stdout) as { id: string; token: string };
  };
  return {
    url,
    apiKey,
    accountToken,
    cli,
    client: new Client({ url, apiKey }),
    kill: () => server.stop("SIGKILL"),
    restart: async () => void (server = await start(new URL(url).host)),
    /** Creates an agent on a pool of the same name, and gives the pool's token. */
    pool: async (name: string) => {
      await cli("agent", "create", "--name", name, "--worker", name, "--concurrency", "16");
      return (await cli("worker", "token", "--pool", name)).token;
    },
  };
}

export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  server.on("connection", (socket) => socket.unref());
  return (server.address() as AddressInfo).port;
}

export async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

export function gate<Value = void>(): { opened: Promise<Value>; open: (value: Value) => void } {
  let open: (value: Value) => void = () => undefined;
  const opened = new Promise<Value>((resolve) => (open = resolve));
  return { opened, open };
}

export const quiet = { info: () => undefined, warn: () => undefined, error: () => undefined };
