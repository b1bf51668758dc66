// A `houston serve` of the built binary, and a Chromium that visits it.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";
import { opened } from "./inspect.js";
import { modelURL } from "./model.js";

const binary = fileURLToPath(new URL("../../bin/houston", import.meta.url));
const data = mkdtempSync(join(tmpdir(), "houston-browser-"));
const env = { PATH: process.env.PATH, HOUSTON_DATA: data };
const config = {
  providers: { local: { kind: "openai-chat", baseUrl: `${modelURL}/v1`, defaultModel: "model-1", prices: { "model-1": { input: 3, output: 15 } } } },
  programs: { long: { command: [process.execPath, fileURLToPath(new URL("long.js", import.meta.url))], output: "jsonl" } },
  webhooks: { allow: ["127.0.0.1"], retrySchedule: [] },
};
writeFileSync(join(data, "houston.yaml"), JSON.stringify(config));

/** @param {string} address */
async function serve(address) {
  const child = spawn(binary, ["serve", "--config", join(data, "houston.yaml"), "--listen", address], { env, stdio: ["ignore", "pipe", "inherit"] });
  let url = "";
  for await (const line of createInterface(child.stdout)) {
    if ((url = line.match(/^The console is at (\S+)\. /)?.[1] ?? "")) break;
  }
  assert(url, "serve did not say where its console is");
  child.stdout.resume();
  return { child, url };
}

let server = await serve("127.0.0.1:0");
export const { url } = server;

/** @type {{apiKey: string, accountToken: string, orgId: string}} */
export const operator = JSON.parse(readFileSync(join(data, "credentials.json"), "utf8"));

export async function kill() {
  if (server.child.kill("SIGKILL")) await once(server.child, "exit");
}

/** @param {object} [settings] Are added to the configuration. */
export async function restart(settings) {
  writeFileSync(join(data, "houston.yaml"), JSON.stringify(Object.assign(config, settings)));
  server = await serve(new URL(url).host);
}

/**
 * Runs a command as the operator, and parses what it prints.
 * @param {string[]} args
 * @returns {Promise<Record<string, string>>}
 */
export async function cli(...args) {
  return JSON.parse((await promisify(execFile)(binary, [...args, "--json"], { env })).stdout);
}

/**
 * Calls the API as the operator.
 * @param {string} method
 * @param {string} path
 * @param {object | string} [body]
 * @param {string} [org]
 */
export async function api(method, path, body, org = operator.orgId) {
  const headers = { Authorization: `Bearer ${operator.accountToken}`, "x-houston-org": org };
  const response = await fetch(url + path, { method, headers, body: typeof body === "object" ? JSON.stringify(body) : body });
  assert(response.ok, `${method} ${path}: ${response.status} ${await response.clone().text()}`);
  return response;
}

/** An agent's settings, as `agent show` prints those that are not set. */
export const unset = { program: "", worker: "", model: "", effort: "", tools: [], mcpServers: [], concurrency: 1, whenBusy: "reject", workspace: "private", delegates: [], approvalTimeout: "", outputSchema: "" };

/** @param {string} org */
function organization(org) {
  const home = `${url}/console/orgs/${org}`;
  /**
   * @param {string} name
   * @param {string[]} flags
   */
  async function newAgent(name, ...flags) {
    const { id } = await cli("agent", "create", "--org", org, "--name", name, ...flags);
    const [page, path] = [`${home}/agents/${id}`, `/v1/agents/${id}`];
    /** @param {{input: string} & Record<string, unknown>} request */
    async function start(request) {
      /** @type {{id: string}} */
      const started = await (await api("POST", `${path}/missions`, request, org)).json();
      const mission = `/missions/${started.id}`;
      const ended = async () => void (await (await api("GET", `${path}${mission}/events`, undefined, org)).text());
      return { id: started.id, page: page + mission, path: path + mission, ended };
    }
    return { id, page, path, start };
  }
  return { id: org, home, newAgent };
}

/** The operator's own organization, which tests share. */
export const { home, newAgent } = organization(operator.orgId);

/**
 * An organization for a test that counts what is in it. The operator owns it.
 * @param {string} name
 */
export const newTeam = async (name) => organization((await cli("org", "create", "--name", name)).id);

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM || execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser || command -v google-chrome"], { encoding: "utf8" }).trim(),
  chromiumSandbox: process.getuid?.() !== 0,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});

after(async () => {
  await browser.close();
  await kill();
  rmSync(data, { recursive: true });
});

/**
 * Opens a new browser profile. The test fails if a page throws, opens a dialog of the browser's,
 * breaks the Content-Security-Policy, or asks for anything outside the server and `site`.
 * @param {import("node:test").TestContext} t
 * @param {import("playwright-core").BrowserContextOptions & {token?: string, site?: string}} options
 */
export async function visit(t, { token = operator.accountToken, site = url, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.on("page", (page) => page.on("load", opened));
  const page = await context.newPage();
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (dialog) => (faults.push(`dialog: ${dialog.message()}`), dialog.dismiss()));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  page.on("request", (request) => [url, site].includes(new URL(request.url()).origin) || faults.push(`request: ${request.url()}`));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  if (token) assert((await context.request.post(`${url}/console/sign-in`, { form: { secret: token } })).ok());
  return page;
}
