// A new user's first minutes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see, send } from "./acts.js";
import { gate, scripts } from "./model.js";
import { cli, home, unset, url, visit } from "./rig.js";

test("a new user signs in, creates an agent, watches, approves, cancels, and makes a key", async (t) => {
  const page = await visit(t, { token: "" });
  const link = (await cli("console")).url;
  await page.goto(link);
  await page.keyboard.press("Enter");
  await see(page, ".empty", "No missions yet");
  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite], [true, "Lax"]);

  const second = await visit(t, { token: "" });
  await second.goto(link);
  await press(second, "Sign in");
  await see(second, ".error", "already used");

  await open(page, "Agents");
  await open(page, "New agent");
  await page.getByLabel("Name", { exact: true }).fill("Scribe");
  await page.getByLabel("Runs on").selectOption("model:local");
  await page.getByLabel("Instructions").fill("Be brief.");
  await page.getByLabel("Tools that need approval").fill("write_file");
  await page.getByLabel("Steps").fill("many");
  await press(page, "Create agent");
  await see(page, ".error", "must be a whole number");
  await page.getByLabel("Steps").fill("1,000");
  await press(page, "Create agent");

  const halfway = gate();
  scripts.set("Write it down", async ({ say, call, results }) => {
    if (results.length) return say(results[0].includes("Denied") ? "I left it." : "It is saved.");
    say("The **first** half");
    await halfway.opened;
    say(", and the second.");
    call("write_file", { path: "note.txt", content: "remember this" });
  });
  await send(page, "Write it down");
  await see(page, ".prose strong", "first");
  const { settings } = await cli("agent", "show", "--agent", page.url().split("/").at(-3) ?? "");
  assert.deepEqual(settings, { ...unset, provider: "local", instructions: "Be brief.", approvals: ["write_file"], limits: { steps: 1000, seconds: 0, tokens: 0, usd: 0 } });
  await see(page, "#state", "Running");
  await see(page, "#roster a:has(.running)", "Scribe");
  halfway.open();
  await see(page, ".prose", "The first half, and the second.");
  await see(page, ".ask", "remember this");
  await press(page, "Approve");
  await see(page, ".prose", "It is saved.");
  await see(page, "#state", "Completed");
  await page.locator("#timeline").getByRole("link", { name: "write_file" }).click();
  await see(page, ".call[open] pre", "remember this");
  await see(page, "#facts a", "note.txt");

  scripts.set("Go on for ever", ({ say }) => (say("On and on"), gate().opened));
  await send(page, "Go on for ever");
  await see(page, ".prose", "On and on");
  await send(page, "Too soon");
  await see(page, "#queue", "Too soon");
  await press(page, "Cancel");
  await see(page, "#state", "Canceled");
  await see(page, "#conversation .unread", "Too soon");
  assert.equal(await page.locator(".call[open]").count(), 1, "a fold closed by itself");

  await open(page, "New mission");
  await page.getByRole("button", { name: "Start mission" }).waitFor();
  await send(page, "Write it down");
  await press(page, "Decline");
  await see(page, ".prose", "I left it.");

  await open(page, "Settings");
  await page.getByLabel("Name of a new key").fill("laptop");
  await press(page, "Create key");
  const key = await page.locator(".secret code").innerText();
  const status = async () => (await fetch(`${url}/agents`, { headers: { Authorization: `Bearer ${key}` } })).status;
  assert.equal(await status(), 200);
  await page.reload();
  assert(!(await page.content()).includes(key), "the key is shown twice");
  await press(page, "Revoke laptop");
  await press(page, "Keep it");
  assert.equal(await status(), 200);
  await press(page, "Revoke laptop");
  await press(page, "Revoke");
  await page.locator("#keys li", { hasText: "laptop" }).waitFor({ state: "detached" });
  assert.equal(await status(), 401);

  const other = await page.context().newPage();
  await Promise.all([other.waitForResponse(/live/), other.goto(home)]);
  await press(page, "Sign out");
  await page.waitForURL("**/sign-in");
  await see(other, "h1", "Sign in");
  await page.context().addCookies([cookie]);
  await page.goto(home);
  await see(page, "h1", "Sign in");
});
