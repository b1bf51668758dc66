// A mission's page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see, send } from "./acts.js";
import { gate, scripts } from "./model.js";
import { api, kill, newAgent, restart, url, visit } from "./rig.js";

test("a turn that waits stays one turn, and leads to its child and back", async (t) => {
  const clerk = await newAgent("Clerk", "--program", "echo");
  const lead = await newAgent("Lead", "--model", "local/model-1", "--tools", "time", "--delegate", clerk.id);
  scripts.set("Collect the fee", ({ say, call, results }) => {
    if (results.length > 1) return say("It is paid.");
    return results.length ? call("delegate", { agent: "Clerk", input: "Thank them" }) : call("wait_for_signal", { name: "paid" });
  });
  const mission = await lead.start({ input: "Collect the fee" });
  const page = await visit(t);
  await page.goto(lead.page);
  await see(page, "tr", "Waiting for the signal “paid”");
  await open(page, "Collect the fee");
  await see(page, ".working", "Waiting for the signal “paid”");
  await see(page, "#state", "Cancel");
  await api("POST", `${mission.path}/signals/paid`, { amount: 120 });
  await see(page, ".prose", "It is paid.");
  await see(page, "#timeline", "Woken by a signal");
  assert.deepEqual([await page.locator(".said").count(), await page.locator("#timeline .turn").count()], [1, 1]);
  await open(page, "Thank them");
  await see(page, ".prose", "Thank them");
  await page.locator("#facts a", { hasText: "Collect the fee" }).click();
  await page.waitForURL(mission.page);
});

test("what is typed while a reply is on its way stays", async (t) => {
  const mission = await (await newAgent("Slow", "--program", "echo")).start({ input: "first" });
  await mission.ended();
  const page = await visit(t);
  await page.goto(mission.page);
  const typed = gate();
  await page.route("**/messages", (route) => typed.opened.then(() => route.continue()));
  await send(page, "second");
  await page.locator("#input").fill("third");
  typed.open();
  await see(page, "#timeline", "Turn 2");
  await page.locator(".composer:not([aria-busy])").waitFor();
  assert.equal(await page.locator("#input").inputValue(), "third");
});

test("a mission is queued at a paused agent, runs, is steered and is interrupted, and another is withdrawn", async (t) => {
  const agent = await newAgent("Desk", "--model", "local/model-1", "--when-busy", "queue");
  const page = await visit(t);
  await page.goto(agent.page);
  await press(page, "Pause");
  await see(page, "#work", "Paused");
  await send(page, "Never mind");
  await see(page, "#queue", "Never mind");
  await press(page, "Cancel");
  await see(page, "#timeline", "Turn 1 was withdrawn before it ran");
  await see(page, "#conversation .unread", "Never mind");
  await see(page, "#state", "Canceled");

  const writing = gate();
  scripts.set("Take a ticket", async ({ say, call }) => (say("Looking"), await writing.opened, call("write_file", { path: "ticket.txt", content: "one" })));
  scripts.set("Be quick", ({ say }) => (say("Hurrying"), gate().opened));
  scripts.set("Stop that", ({ say }) => say("Stopped."));
  scripts.set("And then", ({ say }) => say("That is all."));
  const mission = await agent.start({ input: "Take a ticket", scope: "<b>ann</b>" });
  const list = await page.context().newPage();
  await list.goto(agent.page);
  await open(list, "Queued");
  await list.waitForURL(/status=queued/);
  assert.deepEqual(await list.locator("tbody a").allInnerTexts(), ["Take a ticket"]);
  await see(list, "#work", "1 queued");
  await page.goto(mission.page);
  await see(page, "#state", "Queued");
  await see(page, "#pending", "until the agent is resumed");
  await see(page, "#facts", "<b>ann</b>");
  await press(list, "Resume");
  await see(page, ".prose", "Looking");
  await see(list, "#work", "1 running");
  await see(list, ".empty", "No missions match");

  await send(page, "And then");
  await see(page, "#queue", "And then");
  await page.locator("#input:placeholder-shown").waitFor();
  await page.getByLabel("Steer").check();
  await send(page, "Be quick");
  await see(page, "#queue", "to steer");
  writing.open();
  await see(page, "#timeline .steer", "Be quick");
  await see(page, ".prose", "Hurrying");
  await page.locator("#input:placeholder-shown").waitFor();
  await page.getByLabel("Interrupt").check();
  await send(page, "Stop that");
  await see(page, ".prose", "That is all.");
  await see(page, "#state", "Completed");
  await see(page, "#timeline .interrupted", "Interrupted");
  assert.deepEqual(await page.locator(".said").allInnerTexts(), ["Take a ticket", "Be quick", "Stop that", "And then"]);

  await open(page, "All files of its scope");
  const link = (await page.getByRole("link", { name: "ticket.txt" }).getAttribute("href")) ?? "";
  assert.equal(await (await page.request.get(url + link)).text(), "one");
  await open(page, "Files");
  await see(page, ".about", "the agent's own files");
  await see(page, ".empty", "No files here");
});

test("a mission of 10,000 events shows its end, and the rest when asked", async (t) => {
  const mission = await (await newAgent("Counter", "--program", "long")).start({ input: "count" });
  await mission.ended();
  const page = await visit(t);
  const began = performance.now();
  await page.goto(mission.page);
  await see(page, ".prose", "All counted.");
  t.diagnostic(`shown after ${Math.round(performance.now() - began)} ms`);
  assert.equal(await page.locator("#conversation > :not(.fork)").count(), 300);
  assert(await page.locator(".prose").evaluate((end) => end.getBoundingClientRect().bottom <= innerHeight), "the end is out of view");
  await page.locator("#input").fill("a draft");
  await page.locator("#earlier a").click();
  await page.locator(".said").waitFor();
  assert.equal(await page.locator("#conversation > :not(.fork)").count(), 5002);
  assert.equal(await page.locator("#input").inputValue(), "a draft");
});

test("the page carries on when the server is killed in mid-answer", async (t) => {
  let replies = 0;
  scripts.set("Tell a story", ({ say }) => (replies++ ? say("Once upon a time.") : (say("It was a dark"), gate().opened)));
  const mission = await (await newAgent("Teller", "--model", "local/model-1")).start({ input: "Tell a story" });
  const page = await visit(t);
  await page.goto(mission.page);
  await see(page, ".prose", "It was a dark");
  await page.locator("#input").fill("a draft");
  await kill();
  await see(page, "#offline", "Reconnecting");
  await restart();
  const ready = performance.now();
  await page.locator("#state", { hasText: "Completed" }).waitFor({ timeout: 60_000 });
  t.diagnostic(`the page had the whole answer ${Math.round(performance.now() - ready)} ms after the server was ready`);
  assert.deepEqual(await page.locator(".prose").allInnerTexts(), ["Once upon a time."]);
  await see(page, "#timeline", "Taken over");
  assert(await page.locator("#offline").isHidden());
  assert.equal(await page.locator("#input").inputValue(), "a draft");
  assert.equal((await (await api("GET", mission.path)).json()).result, "Once upon a time.");
});
