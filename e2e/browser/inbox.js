// What waits for a person.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see, send } from "./acts.js";
import { inspect } from "./inspect.js";
import { scripts } from "./model.js";
import { api, home, newAgent, newTeam, visit } from "./rig.js";

/** @typedef {import("playwright-core").Page} Page */

/** Waits until the sidebar counts so many. */
const counts = (/** @type {Page} */ page, /** @type {number} */ count) => page.locator("#asks", { hasText: new RegExp(`^${count} waiting$`) }).waitFor({ state: count ? "visible" : "attached" });

/** @param {{path: string}} mission */
const read = async (mission) => (await api("GET", mission.path)).json();

/**
 * A second tab that is not told of any change.
 * @param {Page} page
 * @param {string} address
 */
async function staleTab(page, address) {
  const stale = await page.context().newPage();
  await stale.route("**/live*", (route) => route.abort());
  await stale.goto(address);
  return stale;
}

test("the list follows missions, and a question and a plan are answered", async (t) => {
  const agent = await newAgent("Asker", "--model", "local/model-1");
  scripts.set("Pick a size", ({ call }) => call("ask_user", { question: "Which size?" }));
  await (await newAgent("Bystander", "--model", "local/model-1")).start({ input: "Pick a size" });
  const page = await visit(t);
  await page.goto(`${home}?status=waiting`);
  await see(page, "tr.attention", "Pick a size");
  await page.locator("summary", { hasText: "All agents" }).click();
  await page.locator(".menu[open]").getByRole("link", { name: "Asker" }).click();
  await page.waitForURL(`${home}?agent=${agent.id}&status=waiting`);
  await see(page, ".empty", "No missions match");
  scripts.set("Pick a color", ({ call }) => call("ask_user", { question: "Which color?" }));
  scripts.set("Blue", ({ say }) => say("Blue it is."));
  await (await agent.start({ input: "Blue" })).ended();
  await agent.start({ input: "Pick a color" });
  await see(page, "tr.attention", "Has a question");
  assert.equal(await page.locator("#missions tbody tr").count(), 1);
  assert.equal(await page.locator("#missions tbody a").innerText(), "Pick a color");
  await open(page, "Pick a color");
  await see(page, ".prose", "Which color?");
  await send(page, "Blue");
  await see(page, ".prose", "Blue it is.");
  await see(page, "#state", "Completed");

  scripts.set("Paint", ({ say }) => say("First sand, then paint."));
  scripts.set("Carry out the plan.", ({ say }) => say("Painted."));
  await page.getByLabel("Mode").selectOption("plan");
  await send(page, "Paint");
  await press(page, "Carry out the plan");
  await see(page, ".prose", "Painted.");
});

test("the inbox shows what each call would do, and all is answered in place", async (t) => {
  const team = await newTeam("Operations");
  const writer = await team.newAgent("Release writer", "--model", "local/model-1", "--approvals", "files,add_note", "--approval-timeout", "2d");
  const support = await team.newAgent("Support", "--model", "local/model-1");
  const file = (/** @type {string} */ content) => api("PUT", `${writer.path}/files/docs/pricing.md`, content, team.id);
  await file("# Pricing\n\nThe team plan costs $20 a seat.\nIt is billed monthly.\n");
  const page = await visit(t);
  await page.goto(`${team.home}/inbox`);
  await see(page, ".empty", "Nothing waits for you");

  scripts.set("Raise the price", ({ call }) => {
    call("edit_file", { path: "docs/pricing.md", old_text: "$20", new_text: "$24" });
    call("write_file", { path: "docs/changes.md", content: "Prices rise in March.\nCurrent customers keep\u202e theirs.\n" });
    call("add_note", { text: "Prices changed.\nTell the sales team." });
    call("ask_user", { question: "From **which date** does it apply?" });
  });
  scripts.set("From 1 March", ({ say, results }) => say(results.join("\n")));
  scripts.set("Refund order 1042", ({ call }) => call("ask_user", { question: "Should the shipping be refunded too?" }));
  scripts.set("Tidy the help center", ({ say }) => say("1. Merge the two billing articles.\n2. Archive what nobody opened this year."));
  const priced = await writer.start({ input: "Raise the price", scope: "website" });
  await priced.ended();
  await (await support.start({ input: "Refund order 1042" })).ended();
  await support.start({ input: "Tidy the help center", mode: "plan" });
  await counts(page, 3);
  assert.deepEqual(await page.locator("#inbox h2").allInnerTexts(), ["Raise the price", "Refund order 1042", "Tidy the help center"]);
  const card = page.locator("#inbox > li").first();
  assert.deepEqual(await card.locator(".tool-name").allInnerTexts(), ["edit_file", "write_file", "add_note"]);
  assert.deepEqual(await card.locator("del, ins").allInnerTexts(), ["The team plan costs $20 a seat.", "The team plan costs $24 a seat.", "Prices rise in March.", "Current customers keep\\u202e theirs."]);
  assert.equal(await card.locator(".argument").last().innerText(), "Prices changed.\nTell the sales team.");
  await card.locator(".deadline time").waitFor();
  await inspect(page, "inbox");

  // What is typed and ticked outlasts a change of the list.
  await card.getByLabel("Your answer").fill("From 1 March");
  await card.getByLabel("add_note").uncheck();
  await page.locator("#inbox > li").nth(1).getByRole("button", { name: "Dismiss" }).click();
  const moved = page.locator("#inbox").evaluate((list) => new Promise((resolve) => {
    const button = list.querySelectorAll(".primary")[2];
    new MutationObserver(() => resolve(getComputedStyle(button).pointerEvents === "none")).observe(list, { childList: true });
  }));
  await page.locator("#confirm-yes").click();
  assert(await moved, "a card that moved up could be pressed at once");
  await counts(page, 2);

  await file("# Pricing\n\nThe team plan costs $20 a month.\n");
  await press(page, "Answer and approve those ticked");
  await see(page, ".ask", "Nothing was approved");
  await see(page, "ins", "$24 a month");
  await press(page, "Answer and approve those ticked");
  await counts(page, 1);
  await page.goto(priced.page);
  await see(page, "#state", "Completed");
  await counts(page, 1);
  const { turn, result } = await (await api("GET", priced.path, undefined, team.id)).json();
  assert.equal(turn, 2);
  assert.match(result, /^Replaced 1 .*\nWrote .*\nError: Denied.*\nThe question was sent\.$/);
});

test("the count is exact behind any number of newer missions, and the inbox is paged", async (t) => {
  const team = await newTeam("Backlog");
  const [asker, other] = await Promise.all(["Asker", "Other"].map((name) => team.newAgent(name, "--model", "local/model-1", "--when-busy", "queue")));
  scripts.set("which one?", ({ call }) => call("ask_user", { question: "Which?" }));
  for (let i = 1; i <= 21; i++) await asker.start({ input: `${i}: which one?` });
  const startAt = new Date(Date.now() + 86_400_000).toISOString();
  for (let batch = 0; batch < 10; batch++) await Promise.all(Array.from({ length: 51 }, () => other.start({ input: "later", startAt })));
  const page = await visit(t, { viewport: { width: 390, height: 800 } });
  await page.goto(`${team.home}/settings`);
  await counts(page, 21);
  await other.start({ input: "22: which one?" });
  await counts(page, 22);
  await page.getByRole("link", { name: "Inbox" }).click();
  await see(page, ".heading", "22 missions wait");
  assert.equal(await page.locator("#inbox > li").count(), 20);
  await open(page, "Next page");
  await page.waitForURL(/after=/);
  assert.deepEqual(await page.locator("#inbox h2").allInnerTexts(), ["21: which one?", "22: which one?"]);
  await open(page, "Newest first");
  await see(page, "#inbox > li:first-child", "22: which one?");
  await page.locator("summary", { hasText: "All agents" }).click();
  await page.locator(".menu[open]").getByRole("link", { name: "Other" }).click();
  await see(page, ".heading", "1 mission waits");
});

test("a plan is changed in plan mode and carried out once, and a stale answer is refused", async (t) => {
  const agent = await newAgent("Painter", "--model", "local/model-1");
  scripts.set("Paint the door", ({ call }) => call("ask_user", { question: "Which color?" }));
  scripts.set("Green", ({ say }) => say("First sand, then paint."));
  scripts.set("Prime it too", ({ say }) => say("Sand, prime, paint."));
  scripts.set("Carry out the plan.", ({ say }) => say("Painted."));
  const mission = await agent.start({ input: "Paint the door", mode: "plan" });
  await mission.ended();
  const page = await visit(t);
  const stale = await staleTab(page, `${home}/inbox?agent=${agent.id}`);
  await page.goto(mission.page);
  await page.getByLabel("Your answer").fill("Green");
  await page.keyboard.press("Control+Enter");
  await see(page, ".ask", "The plan is ready");
  await stale.getByLabel("Your answer").fill("Red");
  await press(stale, "Answer");
  await see(stale, ".ask .error", "already answered");

  await page.getByLabel("Changes to the plan").fill("Prime it too");
  await press(page, "Carry out the plan");
  await see(page, ".ask .error", "send them first");
  await press(page, "Ask for changes");
  await see(page, ".prose", "Sand, prime, paint.");
  await mission.ended();
  assert.equal((await read(mission)).pendingInteraction.steps[0].kind, "plan_ready");

  // The answer to the first press is lost, and the second is its repeat.
  await stale.reload();
  const lossy = await staleTab(page, stale.url());
  await lossy.route("**/answer", async (route) => (await route.fetch(), route.abort()), { times: 1 });
  await press(lossy, "Carry out the plan");
  await see(lossy, ".ask .error", "did not answer");
  await see(page, ".prose", "Painted.");
  await press(lossy, "Carry out the plan");
  await see(lossy, "#notice", "will carry out the plan");
  await press(stale, "Carry out the plan");
  await see(stale, ".ask .error", "already answered");
  assert.equal((await read(mission)).turn, 4);
});

test("the keyboard keeps its place after Approve", async (t) => {
  const agent = await newAgent("Keyed", "--model", "local/model-1", "--approvals", "write_file");
  let written = 0;
  scripts.set("Write on", ({ call }) => call("write_file", { path: `${++written}.txt`, content: "a" }));
  const first = await agent.start({ input: "Write on" });
  await first.ended();
  await (await agent.start({ input: "Write on" })).ended();
  const page = await visit(t);
  for (const [address, place, next] of [[`${home}/inbox?agent=${agent.id}`, "#inbox > li:first-child", "3.txt"], [first.page, "#pending", "4.txt"]]) {
    await page.goto(address);
    await page.getByRole("button", { name: "Approve" }).first().press("Enter");
    await see(page, "#notice", "Approved.");
    await see(page, ".ask", next);
    assert(await page.locator(place).evaluate((one) => one === document.activeElement), `the focus left ${place}`);
  }
});

test("a request for approval is declined with a reason, and withdrawn", async (t) => {
  const agent = await newAgent("Careful", "--model", "local/model-1", "--approvals", "write_file");
  scripts.set("Ask first", ({ call }) => call("write_file", { path: "a.txt", content: "a" }));
  scripts.set("Call it b.txt", ({ call }) => call("write_file", { path: "b.txt", content: "a" }));
  const page = await visit(t);
  await page.goto((await agent.start({ input: "Ask first" })).page);
  await see(page, ".ask", "needs your approval");
  await page.getByLabel("A note to the agent").fill("Call it b.txt");
  await press(page, "Decline");
  await see(page, ".ask", "Creates b.txt");
  assert.equal(await page.getByLabel("A note to the agent").inputValue(), "");
  await inspect(page, "approval");
  await press(page, "Cancel");
  await see(page, "#state", "Canceled");
  assert.equal(await page.locator(".ask").count(), 0);
});
