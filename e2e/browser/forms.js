// What all forms share.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { press, see, send } from "./acts.js";
import { gate } from "./model.js";
import { api, newAgent, operator, url, visit } from "./rig.js";

test("a start whose answer was lost is sent again, and runs once", async (t) => {
  const agent = await newAgent("Once", "--program", "echo");
  const page = await visit(t);
  await page.goto(agent.page);
  await page.route("**/missions", async (route) => (await route.fetch(), route.abort()), { times: 1 });
  await send(page, "only once");
  await see(page, ".error", "did not answer");
  await see(page, "tbody", "Completed");
  await press(page, "Start mission");
  await see(page, ".prose", "only once");
  assert.equal((await (await api("GET", `${agent.path}/missions`)).json()).missions.length, 1);
});

test("on a slow link, no form is offered before the script that sends it", async (t) => {
  const agent = await newAgent("Slow", "--program", "echo");
  const page = await visit(t);
  const script = gate();
  await page.route("**/forms.js", (route) => script.opened.then(() => route.continue()));
  await page.goto(agent.page, { waitUntil: "commit" });
  await page.waitForFunction(() => document.readyState === "interactive" && document.styleSheets.length === 1, null, { polling: 20 });
  assert.equal(await page.locator("#input").isVisible(), false);
  script.open();
  await send(page, "in time");
  await see(page, ".prose", "in time");
});

test("the sign-in field has the focus", async (t) => {
  const page = await visit(t, { token: "" });
  await page.goto(url);
  await page.locator("[name=secret]:focus").waitFor();
});

test("the snippets run as they are", async (t) => {
  const agent = await newAgent("Called", "--program", "echo");
  const page = await visit(t);
  await page.goto(`${agent.page}/api`);
  const [start, follow, a2a, mcp] = await page.locator(".snippet code").allInnerTexts();
  const run = async (/** @type {string} */ command, MISSION = "") =>
    (await promisify(execFile)("sh", ["-c", command], { env: { PATH: process.env.PATH, HOUSTON_API_KEY: operator.apiKey, MISSION } })).stdout;
  assert.match(await run(follow, JSON.parse(await run(start)).id), /"type":"done"/);
  assert.match(await run(a2a), /TASK_STATE_COMPLETED/);
  assert(mcp.includes(`${url}/mcp`) && mcp.includes(operator.orgId));
});
