// The list of missions.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see } from "./acts.js";
import { inspect } from "./inspect.js";
import { gate, receiver, receiverURL, scripts } from "./model.js";
import { api, home, newAgent, newTeam, visit } from "./rig.js";

/** @typedef {import("playwright-core").Page} Page */

/** Waits until the list has these titles, and no others. */
const lists = (/** @type {Page} */ page, /** @type {string[]} */ ...titles) =>
  page.waitForFunction((want) => document.querySelector(".ready #missions") && [...document.querySelectorAll("tbody a")].map((link) => link.textContent).join() === want, titles.join());

test("the list has pages, newest first across agents, and is walked by keyboard", async (t) => {
  const agents = [await newAgent("Even", "--program", "echo"), await newAgent("Odd", "--program", "echo")];
  const titles = Array.from({ length: 52 }, (_, number) => `Number ${number}`);
  for (const [number, input] of titles.entries()) await (await agents[number % 2].start({ input })).ended();
  titles.reverse();
  const page = await visit(t);
  await page.goto(home);
  assert.deepEqual(await page.locator("tbody a").allInnerTexts(), titles.slice(0, 50));
  await open(page, "Older");
  await page.waitForURL(/before/);
  assert.deepEqual((await page.locator("tbody a").allInnerTexts()).slice(0, 2), titles.slice(50));

  await page.locator("#select-all").focus();
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await see(page, "h1", "Number 1");
});

test("a deleted mission leaves the list and its open page", async (t) => {
  const agent = await newAgent("Forgetful", "--program", "echo");
  const mission = await agent.start({ input: "forget me" });
  const page = await visit(t);
  const [watcher, list] = [await page.context().newPage(), await page.context().newPage()];
  await Promise.all([page.goto(mission.page), watcher.goto(mission.page), list.goto(agent.page)]);
  await see(watcher, ".prose", "forget me");
  await see(list, "tbody", "forget me");
  await press(page, "Delete mission");
  await page.getByRole("dialog").getByRole("button", { name: "Delete mission" }).click();
  await see(page, ".empty", "No missions yet");
  await see(list, ".empty", "No missions yet");
  await see(watcher, "h1", "Mission not found");
});

test("a search is kept in the address, in the reader's zone, and stays live", async (t) => {
  const team = await newTeam("Searched");
  const [support, billing] = [await team.newAgent("Support", "--program", "echo"), await team.newAgent("Billing", "--program", "echo")];
  const run = async (/** @type {typeof support} */ agent, /** @type {string} */ input, more = {}) => {
    const mission = await agent.start({ input, ...more });
    return mission.ended().then(() => mission);
  };
  const jam = await run(support, "Printer jams", { scope: "acme", metadata: { ticket: "a=1&b", tier: "gold" } });
  await run(billing, "Invoice for a printer", { scope: "acme", metadata: { tier: "gold" } });
  receiver.status = 500;
  const hooked = await run(support, "Lost password", { webhook: { url: `${receiverURL}/list` } });
  const page = await visit(t, { timezoneId: "Asia/Tokyo", locale: "en-US" });
  const refine = async (/** @type {string} */ label, /** @type {string} */ value) => {
    await page.locator("#filter summary").click();
    await page.getByLabel(label, { exact: true }).fill(value);
    await Promise.all([page.waitForEvent("load"), press(page, "Apply")]);
  };
  await page.goto(team.home);

  // Turn 1's webhook stays flagged when turn 2's is delivered, until it is sent again.
  await see(page, `#mission-${hooked.id}`, "Webhook given up");
  receiver.status = 200;
  const other = await page.context().newPage();
  await api("POST", `${hooked.path}/messages`, { input: "again" }, team.id);
  await other.goto(hooked.page);
  await see(other, "#delivery-2", "Delivered");
  await page.reload();
  await see(page, `#mission-${hooked.id}`, "Webhook given up");
  await other.locator("#delivery-1").getByRole("button", { name: "Send again" }).click();
  await page.locator(".alarm").waitFor({ state: "detached" });

  await page.getByRole("searchbox").fill(" PRINTER ");
  await page.keyboard.press("Enter");
  await lists(page, "Invoice for a printer", "Printer jams");
  await run(billing, "Printer toner");
  await lists(page, "Printer toner", "Invoice for a printer", "Printer jams");
  await refine("Scope", "acme");
  await refine("Metadata", "tier = gold");
  await lists(page, "Invoice for a printer", "Printer jams");
  await refine("Metadata", "ticket=a=1&b");
  await refine("From", "2020-01-01T09:00");
  await open(page, "Completed");
  await page.waitForURL(/status/);
  await other.goto(page.url());
  await lists(other, "Printer jams");
  assert.equal(new URL(other.url()).searchParams.get("from"), "2020-01-01T00:00:00.000Z");
  assert.equal(await other.getByLabel("From", { exact: true }).inputValue(), "2020-01-01T09:00");
  await page.locator("#filter summary").click();
  await inspect(page, "search");
  await page.keyboard.press("Escape");
  await refine("To", "2020-02-01T09:00");
  await see(page, ".empty", "No missions match");
  await page.getByRole("link", { name: "Remove the filter To" }).click();
  await lists(page, "Printer jams");
  await refine("Metadata", "gold");
  await see(page, ".empty", "such as ticket=4711");

  await page.goto(`${team.home}?status=failed&q=${jam.id.toUpperCase()}`);
  await lists(page, "Printer jams");
  await page.goto(`${billing.page}?scope=acme&period=1h`);
  await lists(page, "Invoice for a printer");
});

test("a selection is retried once, canceled and deleted, and the list holds still for it", async (t) => {
  const team = await newTeam("Selected");
  const agent = await team.newAgent("Flaky", "--model", "local/model-1", "--when-busy", "queue");
  const failed = [];
  for (const input of ["Sync the ledger", "Mail the report", "Close the month"]) await (failed[failed.length] = await agent.start({ input })).ended();
  const page = await visit(t);
  const confirm = (/** @type {string} */ name) => page.getByRole("dialog").getByRole("button", { name }).click();
  await page.goto(team.home);
  await page.locator("#select-all").check();

  // Meanwhile one is retried by someone else, and a new one runs for as long as this test wants.
  await api("POST", `${failed[2].path}/retry`, {}, team.id);
  await failed[2].ended();
  const hold = gate();
  t.after(hold.open);
  scripts.set("Count the stock", () => hold.opened);
  await agent.start({ input: "Count the stock" });
  await see(page, "#roster", "Busy");
  await lists(page, "Close the month", "Mail the report", "Sync the ledger");
  await inspect(page, "selection");

  await page.route("**/selection", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press(page, "Retry 3");
  await see(page, "#selected .error", "did not answer");
  await press(page, "Retry 3");
  await see(page, "#notice", "Retried 2 of 3 missions.");
  await see(page, "#outcome", "Close the month: The mission cannot be retried: it has run and failed again");
  assert.equal(await page.evaluate(() => document.activeElement?.id), "selection");
  await page.locator("tbody .badge.queued").nth(1).waitFor();

  await page.locator("#select-all").check();
  await press(page, "Cancel 3");
  await confirm("Cancel 3");
  await see(page, "#notice", "Canceled 3 missions.");
  await page.locator("tbody .badge.canceled").nth(2).waitFor();
  const turns = await Promise.all(failed.map(async ({ path }) => (await (await api("GET", path, undefined, team.id)).json()).turn));
  assert.deepEqual(turns, [2, 2, 2]);

  for (const title of ["Count the stock", "Sync the ledger"]) await page.getByLabel(`Select ${title}`).check();
  await press(page, "Delete 2");
  await see(page, "#confirm", "Delete 2 missions");
  await confirm("Delete 2");
  await lists(page, "Close the month", "Mail the report");
});
