// An agent's form.
import assert from "node:assert/strict";
import { test } from "node:test";
import { press, see, send, twice } from "./acts.js";
import { cli, newAgent, unset, visit } from "./rig.js";

test("saving an agent's form as it is changes nothing", async (t) => {
  const agent = await newAgent("Exact", "--model", "local/other", "--effort", "high", "--delegate", "Echo", "--approval-timeout", "2d", "--output-schema", '{"title": "</textarea>", "maximum": 9007199254740993}', "--tools", "time,files,fetch", "--approvals", "web_*,[r ]ead_file", "--instructions", "\nOne.\n\nTwo. ");
  const before = await cli("agent", "show", "--agent", agent.id);
  const page = await visit(t);
  await page.goto(`${agent.page}/settings`);
  await press(page, "Save changes");
  await page.waitForURL(agent.page);
  assert.deepEqual(await cli("agent", "show", "--agent", agent.id), before);
});

test("what is changed in an agent's form is stored, and a repeat is no conflict", async (t) => {
  const agent = await newAgent("Draft", "--model", "local/model-1", "--tools", "files,fetch", "--approvals", "write_file", "--instructions", "Old.");
  const before = await cli("agent", "show", "--agent", agent.id);
  const page = await visit(t);
  await page.goto(`${agent.page}/settings`);
  const typed = { name: "Final", role: "Editor", description: "Edits.", model: "model-2", instructions: "New.", approvals: "delete_file, add_*", steps: "7", seconds: "90", tokens: "20,000" };
  for (const [name, value] of Object.entries(typed)) await page.locator(`.definition [name=${name}]`).fill(value);
  await page.getByLabel("Effort").selectOption("low");
  await page.getByRole("checkbox", { name: "fetch" }).uncheck();
  await page.getByRole("checkbox", { name: "notes" }).check();
  await page.setViewportSize({ width: 390, height: 800 });
  const clipped = await page.locator(".definition select").evaluateAll((all) =>
    all.filter((one) => {
      const given = one.clientWidth;
      one.style.width = one.style.maxWidth = "max-content";
      return one.clientWidth > given;
    }).length,
  );
  assert.equal(clipped, 0, "a select is narrower than its words");
  assert.deepEqual(await twice(page, "settings", () => press(page, "Save changes")), [200, 200]);
  await page.waitForURL(agent.page);
  const limits = { steps: 7, seconds: 90, tokens: 20_000, usd: 0 };
  const settings = { ...unset, provider: "local", model: "model-2", effort: "low", instructions: "New.", tools: ["files", "notes"], approvals: ["delete_file", "add_*"], limits };
  assert.deepEqual(await cli("agent", "show", "--agent", agent.id), { ...before, name: "Final", role: "Editor", description: "Edits.", version: 2, settings });
});

test("an agent is moved to a pool, keeps it, and its mission says that no worker is up", async (t) => {
  const agent = await newAgent("Refunds", "--model", "local/model-1");
  const page = await visit(t);
  await page.goto(`${agent.page}/settings`);
  const pool = page.getByLabel("Pool", { exact: true });
  assert(await pool.isHidden());
  await page.getByLabel("Runs on").selectOption("Your own workers");
  assert(await page.getByLabel("Effort").isHidden());
  await pool.fill("Refunds");
  await press(page, "Save changes");
  await page.waitForURL(agent.page);
  await page.goto(`${agent.page}/settings`);
  await press(page, "Save changes");
  await page.waitForURL(agent.page);
  await send(page, "Order 1842");
  await see(page, "main", "houston worker token --pool refunds");
  await page.goto(agent.page);
  await see(page, "td", "Waiting for a worker of the pool refunds");
  await cli("agent", "remove", "--agent", agent.id);
});

test("an agent's form does not undo what was changed while it was open", async (t) => {
  const agent = await newAgent("Shared", "--model", "local/model-1");
  const page = await visit(t);
  await page.goto(`${agent.page}/settings`);
  await cli("agent", "change", "--agent", agent.id, "--approvals", "delete_file");
  const changed = await cli("agent", "show", "--agent", agent.id);
  await page.getByLabel("Job title").fill("Clerk");
  await Promise.all([page.waitForResponse("**/settings"), press(page, "Save changes")]);
  assert.deepEqual(await cli("agent", "show", "--agent", agent.id), changed);
  await see(page, ".error", "changed since");
  assert.equal(await page.getByLabel("Job title").inputValue(), "Clerk");
});

test("after a save and Back, another person's edit is not undone", async (t) => {
  const agent = await newAgent("Revisited", "--model", "local/model-1");
  const page = await visit(t);
  const saveAndGoBack = async (/** @type {() => Promise<unknown>} */ meanwhile) => {
    await press(page, "Save changes");
    await see(page, "#notice", "Saved as version");
    await meanwhile();
    await page.goBack();
  };
  await page.goto(`${agent.page}/settings`);
  await page.getByLabel("Instructions").fill("Mine.");
  await saveAndGoBack(async () => {});
  await page.getByLabel("Instructions").fill("Mine, again.");
  await saveAndGoBack(() => cli("agent", "change", "--agent", agent.id, "--instructions", "Theirs."));
  const theirs = await cli("agent", "show", "--agent", agent.id);
  await page.getByLabel("Job title").fill("Clerk");
  await press(page, "Save changes");
  await see(page, ".error", "changed since");

  // The draft outlives a reload, and so does its conflict.
  await page.reload();
  assert.equal(await page.getByLabel("Job title").inputValue(), "Clerk");
  await press(page, "Save changes");
  await see(page, ".error", "changed since");
  assert.deepEqual(await cli("agent", "show", "--agent", agent.id), theirs);
  await Promise.all([page.waitForEvent("load"), press(page, "Discard changes")]);
  assert.deepEqual([await page.getByLabel("Instructions").inputValue(), await page.getByLabel("Job title").inputValue()], ["Theirs.", ""]);
});

test("1,5 is no number of steps, and a field that is hidden is not read", async (t) => {
  const agent = await newAgent("Counted", "--model", "local/model-1");
  const page = await visit(t);
  await page.goto(`${agent.page}/settings`);
  await page.getByLabel("Steps").fill("1,5");
  await press(page, "Save changes");
  await see(page, ".error", "must be a whole number");
  await page.getByLabel("US dollars").fill("lots");
  await page.getByLabel("Runs on").selectOption("program:echo");
  await press(page, "Save changes");
  await see(page, ".heading", "program echo");
});
