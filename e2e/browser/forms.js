// What all forms share.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { open, press, see, send } from "./acts.js";
import { inspect } from "./inspect.js";
import { gate } from "./model.js";
import { api, cli, newAgent, newTeam, operator, url, visit } from "./rig.js";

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

test("a draft outlives another view of its page and a new sign-in, and goes once it is sent", async (t) => {
  const mission = await (await newAgent("Patient", "--program", "echo")).start({ input: "first" });
  const page = await visit(t);
  await page.goto(mission.page);
  await page.locator("#input").fill("half a thought");
  // A page is shown once its script has run.
  const draft = () => page.locator("#input:visible").inputValue();
  await page.goto(`${mission.page}?all`);
  assert.equal(await draft(), "half a thought");

  await page.context().request.post(`${url}/console/sign-out`);
  await page.locator("[name=secret]").fill(operator.accountToken);
  await press(page, "Sign in");
  assert.equal(await draft(), "half a thought");

  // This time the sign-in is in another tab.
  await page.context().request.post(`${url}/console/sign-out`);
  await see(page, ".ready h1", "Sign in");
  await page.context().request.post(`${url}/console/sign-in`, { form: { secret: operator.accountToken } });
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  assert.equal(await draft(), "half a thought");

  await press(page, "Send");
  await page.waitForFunction(() => !document.querySelector("textarea")?.value);
  await page.reload();
  await see(page, ".said", "half a thought");
  assert.equal(await draft(), "");
});

test("a refusal is in a person's words, and says what to do", async (t) => {
  const team = await newTeam("Limited");
  const agent = await team.newAgent("Terse", "--program", "echo");
  await cli("org", "set-limit", "--org", team.id, "--messages", "1", "--per", "day");
  await (await agent.start({ input: "the only one" })).ended();
  const page = await visit(t, { locale: "en-US", timezoneId: "Asia/Tokyo" });
  await page.goto(agent.page);
  await send(page, "  ");
  await see(page, ".error", "Type a message first.");
  await send(page, "one more");
  await see(page, ".error", "has used its limit of 1 message");
  assert.match(await page.locator(".composer .error").innerText(), /It resets on .*, 9:00\sAM\.$/);

  for (const address of [`${url}/missions`, `${agent.page}/nowhere`]) {
    assert.equal((await page.goto(address))?.status(), 404);
    await see(page, "h1", "Page not found");
  }
  await inspect(page, "not-found");
  await open(page, "Back to missions");
  await see(page, "h1", "Missions");
});

test("a file keeps its name when it is downloaded, and on a phone", async (t) => {
  const agent = await newAgent("Archive", "--program", "echo");
  const names = ["%41.txt", "50% off; a+b.txt", "%41 é.txt", ...["a", "b"].map((end) => `${"quarterly_report_".repeat(4)}${end}.csv`)];
  for (const name of names) await api("PUT", `${agent.path}/files/${encodeURIComponent(name)}`, "text");
  const page = await visit(t);
  await page.goto(`${agent.page}/files`);
  for (const name of names.slice(0, 3)) {
    const [download] = await Promise.all([page.waitForEvent("download"), open(page, name)]);
    assert.equal(download.suggestedFilename(), name);
  }
  await inspect(page, "files");
});
