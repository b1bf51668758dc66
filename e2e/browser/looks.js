// The pages that no other test inspects, with realistic data.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { faultsOf } from "./inspect.js";
import { receiverURL, scripts } from "./model.js";
import { api, cli, home, newAgent, url, visit } from "./rig.js";

const summary = `Signups rose **12%** this week, and two plans account for all of it.

| Plan | This week | Last week |
| --- | --: | --: |
| Starter | 412 | 371 |
| Team | 96 | 81 |

I will save this as \`reports/week.md\`.`;

async function stage() {
  const analyst = await newAgent("Analyst", "--model", "local/model-1", "--approvals", "write_file", "--role", "Growth analyst", "--description", "Reads the week's numbers, and says what changed.");
  await api("PUT", `${analyst.path}/files/data/signups.csv`, "plan,this,last\nStarter,412,371\nTeam,96,81\n");
  await api("PUT", `${analyst.path}/files/README.md`, "The numbers are in data/.\n");
  const input = "Summarize this week's signups, and save a report";
  scripts.set(input, async ({ say, think, call, results }) => {
    await setTimeout(results.length ? 300 : 100); // For the timeline's bars.
    if (results.length > 2) return say("The report is saved.");
    if (results.length) return say(summary), call("write_file", { path: "reports/week.md", content: "Signups rose 12%." });
    think("The numbers should be in the workspace.");
    call("list_files", { path: "data" });
    call("read_file", { path: "data/signups.csv" });
  });
  const failed = await analyst.start({ input: "Forecast next quarter", webhook: { url: `${receiverURL}/hooks/houston` } });
  await failed.ended();
  const waiting = await analyst.start({ input });
  await waiting.ended();
  const desk = await newAgent("Help desk", "--program", "echo", "--when-busy", "queue");
  await cli("agent", "pause", "--agent", desk.id);
  const queued = await desk.start({ input: "My parcel has not come", scope: "customer-1042" });
  await api("POST", `${queued.path}/messages`, { input: "It was order 77" });
  const herald = await newAgent("Herald", "--program", "echo");
  const planner = await newAgent("Planner", "--model", "local/model-1", "--tools", "time", "--delegate", herald.id);
  scripts.set("Brief the team, and check back", ({ say, call, results }) => {
    if (!results.length) return call("delegate", { agent: "Herald", input: "The launch is on Monday" });
    say("The team knows. I will check back in three days.");
    call("sleep", { until: new Date(Date.now() + 3 * 86_400_000).toISOString() });
  });
  const sleeping = await planner.start({ input: "Brief the team, and check back" });
  const team = (await cli("org", "create", "--name", "Growth")).id;
  await cli("org", "add-member", "--org", team, "--user", (await cli("user", "create", "--email", "analytics@example.com")).id, "--role", "admin");
  await cli("org", "set-limit", "--org", team, "--messages", "1000", "--per", "month");
  return [
    ["sign-in", `${url}/console/sign-in`, "form"],
    ["missions", home, "tr.attention"],
    ["agents", `${home}/agents`, ".tiles"],
    ["new-agent", `${home}/agents/new`, ".definition"],
    ["agent", analyst.page, "tr.attention"],
    ["api", `${analyst.page}/api`, ".snippet"],
    ["agent-settings", `${analyst.page}/settings`, "#assignments"],
    ["mission", waiting.page, ".prose table"],
    ["failed", failed.page, "#timeline .webhook"],
    ["sleeping", sleeping.page, ".working time"],
    ["queued", queued.page, "#queue .said"],
    ["paused", desk.page, "#work .paused"],
    ["empty", `${url}/console/orgs/${team}`, ".empty"],
    ["settings", `${url}/console/orgs/${team}/settings`, "#keys"],
    ["not-found", `${analyst.page}/missions/gone`, ".alone"],
  ];
}

test("every page fits its window, and passes axe's checks of accessibility", async (t) => {
  const page = await visit(t);
  /** @type {string[]} */
  const faults = [];
  for (const [name, address, ready] of await stage()) {
    await page.goto(address);
    await page.locator(ready).first().waitFor();
    faults.push(...(await faultsOf(page, name)));
  }
  assert.deepEqual(faults, []);
});

test("long names push nothing out of the window, and neither they nor the reply box cover anything", async (t) => {
  const agent = await newAgent("Wordy", "--model", "local/model-1", "--role", "W".repeat(200));
  scripts.set("Look around", ({ say, call, results }) => {
    if (results.length) return say("Nothing here.");
    for (let folder = 0; folder < 20; folder++) call("list_files", { path: `${folder}` });
  });
  const mission = await agent.start({ input: "Look around", title: "A long title ".repeat(15) });
  await mission.ended();
  const page = await visit(t, { viewport: { width: 1280, height: 600 } });
  const edges = (/** @type {string} */ selector) => page.locator(selector).evaluate((shown) => shown.getBoundingClientRect().toJSON());
  /** @type {string[]} */
  const faults = [];
  await page.goto(agent.page);
  if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) faults.push("the job title scrolls sideways");
  await page.goto(mission.page);
  await page.locator(".prose").waitFor();
  if ((await edges(".mission-heading")).bottom > (await edges("#facts")).top) faults.push("the title covers the details");
  await page.locator(".call summary").first().focus();
  for (let call = 1; call < 20; call++) {
    await page.keyboard.press("Tab");
    if ((await edges(":focus")).bottom > (await edges(".composer")).top) faults.push(`the reply box covers call ${call}`);
  }
  assert.deepEqual(faults, []);
});
