// A mission's parent and children, and what it waits for.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see, twice } from "./acts.js";
import { inspect } from "./inspect.js";
import { gate, scripts } from "./model.js";
import { api, cli, newAgent, newTeam, visit } from "./rig.js";

const model = ["--model", "local/model-1"];

test("the waterfall follows a tree as it runs, and shows no more than its reader may know", async (t) => {
  const team = await newTeam("Launch");
  const archivist = await team.newAgent("Archivist", ...model);
  const researcher = await team.newAgent("Researcher", ...model, "--delegate", archivist.id);
  const writer = await team.newAgent("Writer", ...model);
  const editor = await team.newAgent("Editor", ...model, "--delegate", researcher.id, "--delegate", writer.id);
  const drafting = gate();
  scripts.set("Prepare the launch post", ({ say, call, results }) => {
    if (results.length) return say("The post is ready.");
    call("delegate", { agent: "Researcher", input: "Find what customers asked for" });
    call("delegate", { agent: "Writer", input: "Draft the announcement" });
    call("delegate", { agent: "Writer", input: "Suggest three headlines" });
  });
  scripts.set("Find what customers asked for", ({ say, call, results }) => (results.length ? say("Exports.") : call("delegate", { agent: "Archivist", input: "List last quarter's tickets" })));
  scripts.set("List last quarter's tickets", ({ say }) => say("There were 212."));
  scripts.set("Draft the announcement", ({ say }) => drafting.opened.then(() => say("Exports are here.")));
  scripts.set("Suggest three headlines", ({ say }) => say("Take it with you."));
  const mission = await editor.start({ input: "Prepare the launch post" });
  const page = await visit(t, { viewport: { width: 1280, height: 860 } });
  await page.goto(mission.page);
  const row = (/** @type {string} */ hasText) => page.locator("#waterfall li", { hasText });
  await row("Researcher").locator(".badge.completed").waitFor();
  await page.locator(".call", { hasText: "Researcher" }).locator(".dot.completed").waitFor();
  await see(page, ".call:has(.badge.running)", "Draft the announcement");
  await see(page, ".call:has(.badge.queued)", "Suggest three headlines");
  await see(page, ".working", "1 of 3 ended");
  await row("Suggest three headlines").locator(".badge.queued").waitFor();
  assert.deepEqual(await page.locator("#waterfall li").evaluateAll((rows) => rows.map((shown) => shown.ariaLevel)), ["1", "2", "3", "2", "2"]);
  assert.match(await page.locator("#waterfall [aria-current=true]").innerText(), /Editor · this mission/);
  assert.match(await row("Archivist").innerText(), /List last quarter's tickets.*Completed\s+[\d.]+ m?s\s+\$0\.\d+/s);
  const phases = (/** @type {string} */ name) => row(name).locator("rect").evaluateAll((bars) => bars.map((bar) => bar.classList.value.replace("phase-", "")).join(" "));
  assert.deepEqual([await phases("Editor"), await phases("Researcher"), await phases("headlines")], ["running waiting", "queued running waiting queued running", "queued"]);
  assert.equal(await page.evaluate(() => scrollY), 0, "the tree is scrolled out of view");
  await inspect(page, "mission-tree");
  drafting.open();
  await row("Editor").locator(".badge.completed").waitFor();

  const linkTo = async (/** @type {string} */ name) => new URL((await row(name).getByRole("link").getAttribute("href")) ?? "", page.url()).href;
  const [grandchild, child] = [await linkTo("Archivist"), await linkTo("Researcher")];
  const user = await cli("user", "create", "--email", "editing@example.com");
  await cli("org", "add-member", "--org", team.id, "--user", user.id, "--role", "user");
  for (const agent of [editor, archivist]) await cli("agent", "assign", "--org", team.id, "--agent", agent.id, "--user", user.id);
  const member = await visit(t, { token: user.accountToken });
  for (const [address, rows] of /** @type {const} */ ([[mission.page, 4], [grandchild, 2]])) {
    await member.goto(address);
    await see(member, "#waterfall", "A mission that you cannot open");
    assert.equal(await member.locator("#waterfall li").count(), rows);
    assert.doesNotMatch((await member.locator("#family").innerHTML()) + (await member.locator("#facts").innerHTML()), new RegExp(`Researcher|Writer|customers|${researcher.id}|${child.split("/").at(-1)}`));
  }

  await open(page, "List last quarter's tickets");
  await see(page, "#waterfall [aria-current=true]", "Archivist");
  await see(page, "#facts a", "Find what customers asked for");
  await api("DELETE", `${researcher.path}/missions/${child.split("/").at(-1)}`, undefined, team.id);
  await see(page, "#facts", "A deleted mission");
  assert.equal(await page.locator(`[href="${new URL(child).pathname}"]`).count(), 0);
  await page.goto(mission.page);
  await see(page, "#waterfall li:not(:has(a))", "A deleted mission");
});

test("a signal is sent to the wait that was shown, and to no later one", async (t) => {
  const agent = await newAgent("Cashier", ...model, "--tools", "time");
  scripts.set("Take two payments", ({ say, call, results }) => (results.length < 2 ? call("wait_for_signal", { name: "paid" }) : say(`Got ${results.join(" and ")}`)));
  const mission = await agent.start({ input: "Take two payments" });
  const page = await visit(t);
  await page.goto(mission.page);
  await page.getByLabel("Value of “paid”").fill("yes");
  await press(page, "Send the signal");
  await see(page, "#pending .error", "as JSON");
  await inspect(page, "mission-signal");
  const wait = await page.locator("[name=wait]").inputValue();
  await page.getByLabel("Value of “paid”").fill('{"amount": 120}');
  const nextWait = () => page.locator(`[name=wait]:not([value="${wait}"])`).waitFor({ state: "attached" });
  assert.deepEqual(await twice(page, "signal", () => press(page, "Send the signal"), nextWait), [200, 200]);
  await see(page, "#notice", "The signal was sent.");
  assert.equal((await page.request.post(`${mission.page}/signal`, { form: { wait, name: "paid", payload: "666" } })).status(), 409);
  await page.getByLabel("Value of “paid”").fill("35");
  await press(page, "Send the signal");
  await page.locator(".prose", { hasText: /120.* and .*35/s }).waitFor();
});

test("a provider's retries, a place in the queue and a spent budget are shown as they happen", async (t) => {
  const agent = await newAgent("Thrifty", ...model, "--when-busy", "queue");
  await cli("agent", "set-budget", agent.id, "--usd", "0.001", "--per", "month");
  let tries = 0;
  scripts.set("Sit out the outage", ({ refuse }) => refuse(503, "overloaded", tries++ ? 60 : 0));
  scripts.set("Spend it all", ({ say }) => say("word ".repeat(100)));
  const first = await agent.start({ input: "Sit out the outage" });
  await agent.start({ input: "Spend it all" });
  const last = await agent.start({ input: "Come too late" });
  const page = await visit(t);
  await page.goto(first.page);
  await page.locator(".working:has(time)", { hasText: /Try 2 .* is unavailable \(HTTP 503: overloaded\)\. The next is at/ }).waitFor();
  await see(page, "#timeline", "Try 1 failed");
  await inspect(page, "mission-retrying");
  await page.goto(last.page);
  await see(page, ".working", "number 2 in line");
  await api("POST", `${first.path}/cancel`);
  await see(page, ".working:has(time)", "Waiting for its budget");
  await api("POST", `${last.path}/cancel`);
});
