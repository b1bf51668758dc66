// An agent's queue, workers, schedules, versions, scopes and budgets.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see } from "./acts.js";
import { inspect } from "./inspect.js";
import { gate, scripts } from "./model.js";
import { api, cli, newAgent, newTeam, url, visit } from "./rig.js";

test("the queue shows what runs, what waits in order and why, and withdraws only what was seen", async (t) => {
  const agent = await newAgent("Ticket desk", "--model", "local/model-1", "--when-busy", "queue");
  const [first, second] = [gate(), gate()];
  scripts.set("Refund order 1041", async ({ say }) => (await first.opened, say("Done.")));
  scripts.set("Change the address of order 1041", async ({ say }) => (await second.opened, say("Done.")));
  await agent.start({ input: "Refund order 1041", scope: "customer-17" });
  const next = await agent.start({ input: "Change the address of order 1041", scope: "customer-17" });
  await agent.start({ input: "Send the renewal reminder", startAt: "2090-01-01T09:00:00Z" });
  const unwanted = await agent.start({ input: "Explain the invoice for March", scope: "customer-4" });
  const page = await visit(t);
  await page.goto(agent.page);
  await open(page, "Queue");
  await see(page, "#queue-running", "Refund order 1041");
  assert.deepEqual(await page.locator("#queue-line .name").allInnerTexts(), ["Change the address of order 1041", "Explain the invoice for March"]);
  assert.deepEqual(await page.locator("#queue-line .why").allInnerTexts(), ["Its scope runs one turn at a time", "The agent is busy"]);
  await see(page, "#queue-aside .why", "2090");
  await inspect(page, "queue");

  await press(page, "Pause");
  await see(page, "#queue-line .why", "The agent is paused");
  await press(page, "Withdraw Explain the invoice for March");
  await press(page, "Withdraw");
  await page.getByText("Explain the invoice for March", { exact: true }).waitFor({ state: "detached" });
  assert.equal((await (await api("GET", unwanted.path)).json()).status, "canceled");
  await press(page, "Resume");
  await see(page, "#queue-line .why", "Its scope runs");

  await press(page, "Withdraw Change the address of order 1041");
  first.open();
  await see(page, "#queue-running", "Change the address");
  await press(page, "Withdraw");
  await see(page, ".toast", "Not withdrawn");
  assert.equal((await (await api("GET", next.path)).json()).status, "running");
  second.open();

  await page.setViewportSize({ width: 390, height: 800 });
  await page.locator(".agent-pages summary").click();
  await open(page, "Files");
  await see(page, ".agent-pages summary", "Files");
});

test("the queue of an agent on workers says how to start one, and then lists it", async (t) => {
  const agent = await newAgent("Refund desk", "--worker", "payouts");
  await agent.start({ input: "Refund A-17" });
  const { token } = await cli("worker", "token", "--pool", "payouts");
  const page = await visit(t);
  await page.goto(`${agent.page}/queue`);
  await see(page, "#workers", "--pool payouts");
  await see(page, "#queue-running .why", "No worker is up");
  const beat = { pool: "payouts", workerId: "w1", name: "billing-1", sdk: "python/0.2.0", capacity: 8 };
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const beating = setInterval(() => fetch(`${url}/houston.worker.v1.WorkerService/Heartbeat`, { method: "POST", headers, body: JSON.stringify(beat) }), 200);
  t.after(() => clearInterval(beating));
  await see(page, "#workers li", "billing-1");
  await see(page, "#workers li", "Runs 0 of 8 turns");
  await inspect(page, "workers");
});

test("a schedule is told in words, made once, paused, resumed and deleted", async (t) => {
  const agent = await newAgent("Digest writer", "--model", "local/model-1");
  scripts.set("Check the support queue", ({ say }) => say("It is empty."));
  scripts.set("Write today's digest", ({ say }) => say("All is quiet."));
  await (await agent.start({ input: "Write today's digest" })).ended();
  const ticking = await (await api("POST", `${agent.path}/schedules`, { name: "Queue check", every: "1s", input: "Check the support queue" })).json();
  const page = await visit(t, { timezoneId: "Europe/Paris" });
  await page.goto(`${agent.page}/schedules`);
  await press(page, "Pause Queue check");
  await see(page, ".schedule", "Paused");
  await press(page, "Resume Queue check");
  await see(page, ".schedule", "Completed");
  await press(page, "Pause Queue check");
  await see(page, ".schedule", "Paused");
  await open(page, "All its missions");
  await page.waitForURL(`**/${agent.id}?schedule=${ticking.id}`);
  await see(page, "main a", "Check the support queue");
  assert.equal(await page.getByRole("link", { name: "Write today's digest" }).count(), 0);
  await open(page, "Schedules");

  await open(page, "New schedule");
  await page.getByLabel("Input").fill("Write the digest of yesterday's tickets");
  await page.getByLabel("Repeat").selectOption("cron");
  await page.getByLabel("Expression", { exact: true }).fill("0 9 13 * FRI");
  await see(page, "#schedule-preview", "On the 13th of each month, and every Friday, at 09:00, Europe/Paris");
  await page.getByLabel("Expression", { exact: true }).fill("0 25 * * *");
  await see(page, "#schedule-preview", "the hour cannot be");
  await page.getByLabel("Repeat").selectOption("weekday");
  await page.getByLabel("At", { exact: true }).fill("9 AM");
  await see(page, "#schedule-preview", "Every weekday at 09:00, Europe/Paris");
  await inspect(page, "new-schedule");
  await page.route("**/schedules", async (route) => (await route.fetch(), route.abort()), { times: 1 });
  await press(page, "Create schedule");
  await see(page, ".error", "did not answer");
  await press(page, "Create schedule");
  await see(page, ".schedule", "Every weekday at 09:00, Europe/Paris");
  assert.equal(await page.locator(".schedule").count(), 2);
  assert.match(await page.locator(".schedule dd").nth(0).innerText(), /Paused/);
  assert.match(await page.locator(".schedule").last().locator("dd").first().innerText(), /^in .+, \w+ at 09:00$/);
  await page.locator(".schedule summary").last().click();
  await inspect(page, "schedules");

  await press(page, "Delete Queue check");
  await press(page, "Delete");
  await page.locator(`#schedule-${ticking.id}`).waitFor({ state: "detached" });
});

test("any two versions are compared, and a rollback is refused if the agent has changed", async (t) => {
  const rules = "You answer questions about orders.\nBe brief.\nNever promise a date.";
  const agent = await newAgent("Order help", "--model", "local/model-1", "--instructions", rules);
  const change = (/** @type {string[]} */ ...flags) => cli("agent", "change", "--agent", agent.id, ...flags);
  await change("--instructions", rules.replace("Be brief.", "Be thorough, and name the order."));
  await change("--effort", "high", "--approvals", "write_file");
  const page = await visit(t);
  await page.goto(`${agent.page}/versions`);
  assert.deepEqual(await page.locator("#version-changes dt").allInnerTexts(), ["Effort", "Approvals"]);
  await page.getByLabel("From", { exact: true }).fill("1");
  await press(page, "Compare");
  await see(page, "#version-changes .diff ins", "Be thorough, and name the order.");
  assert.deepEqual(await page.locator("#version-changes del").allInnerTexts(), ["the default", "Be brief.", "none"]);
  await inspect(page, "versions");

  await change("--effort", "low");
  const rollBack = async () => {
    await press(page, "Roll back to version 1");
    await page.locator("#confirm-yes").click();
  };
  await rollBack();
  await see(page, "#version-changes .error", "is now at version 4");
  await page.reload();
  await rollBack();
  await see(page, ".chosen", "Rolled back to version 1");
  await see(page, ".heading", "version 5");
});

test("scopes and budgets show what was spent, and a manager erases and bounds them", async (t) => {
  const team = await newTeam("Accounts");
  const agent = await team.newAgent("Bookkeeper", "--model", "local/model-1", "--when-busy", "queue");
  scripts.set("Note the receipt", ({ say, call, results }) => (results.length ? say("Noted.") : call("write_file", { path: "receipts.txt", content: "Taxi, $18" })));
  scripts.set("Say the balance", ({ say }) => say("It is zero."));
  await (await agent.start({ input: "Note the receipt", scope: "billing@example.com" })).ended();
  await (await agent.start({ input: "Say the balance", scope: "sales & support" })).ended();
  const page = await visit(t);
  await page.goto(`${agent.page}/budget`);
  /** @type {(name: string, amount: string) => Promise<void>} */
  const save = async (name, amount) => {
    await page.getByRole("form", { name }).getByLabel("US dollars").fill(amount);
    await press(page, `Save ${name}`);
  };
  await save("the agent's budget", "1,5");
  await see(page, "#set-budget-agent .error", "such as 20 or 0.50");
  await cli("agent", "set-budget", agent.id, "--org", team.id, "--usd", "9", "--per", "day");
  await save("the agent's budget", "0.001");
  await see(page, "#set-budget-agent .error", "Someone changed this budget");
  await page.reload();
  await save("the agent's budget", "0.001");
  await see(page, "#budget-agent", "Exceeded");
  await save("each scope's budget", "0.002");
  await see(page, ".scope-spender", "billing@example.com");
  await save("the organization's budget", "500");
  await see(page, "#budget-org", "of $500.00 this month");
  await inspect(page, "budget");
  await page.goto(`${team.home}/agents`);
  await inspect(page, "agent-tiles");
  await open(page, "Budget spent");
  await press(page, "Remove the agent's budget");
  await press(page, "Remove");
  await see(page, "#budget-agent", "No budget");

  await open(page, "Scopes");
  assert.deepEqual(await page.locator(".scope-row .name").allInnerTexts(), ["sales & support", "billing@example.com"]);
  assert.match(await page.locator(".scope-row").last().innerText(), /Budget: \w+[^]*1 mission[^]*1 file, 9 B[^]*\$0\.\d+/);
  await inspect(page, "scopes");
  await open(page, "sales & support");
  await see(page, "main a", "Say the balance");
  assert.equal(await page.getByRole("link", { name: "Note the receipt" }).count(), 0);
  await open(page, "Scopes");
  await page.getByLabel("A scope's exact name").fill("sales & support");
  await press(page, "Find");
  await page.waitForURL(/name=/);
  await press(page, "Erase sales & support");
  await press(page, "Erase");
  await see(page, ".toast", "Scope erased");
  assert.deepEqual(await page.locator(".scope-row .name").allInnerTexts(), ["billing@example.com"]);
});

test("an agent's tile counts what waits for a person", async (t) => {
  const agent = await newAgent("Careful writer", "--model", "local/model-1", "--approvals", "write_file");
  scripts.set("Write it carefully", ({ call }) => call("write_file", { path: "a.txt", content: "a" }));
  const page = await visit(t);
  await page.goto(agent.page.replace(`/${agent.id}`, ""));
  await agent.start({ input: "Write it carefully" });
  await see(page, `#agent-${agent.id} .badge`, "1 waiting");
  await page.locator(`#agent-${agent.id}`).getByRole("link", { name: "1 waiting" }).click();
  await page.waitForURL(`**/inbox?agent=${agent.id}`);
  await see(page, "main", "Write it carefully");
});
