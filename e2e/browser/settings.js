// Keys, members and teams.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see, send } from "./acts.js";
import { cli, home, url, visit } from "./rig.js";

test("a new key stays in view until it is the one that is revoked", async (t) => {
  const page = await visit(t);
  await cli("key", "create", "--name", "worn");
  await page.goto(`${home}/settings`);
  await page.getByLabel("Name of a new key").fill("fresh");
  await press(page, "Create key");
  await see(page, ".secret", "hst_");
  for (const [name, secrets] of Object.entries({ worn: 1, fresh: 0 })) {
    await press(page, `Revoke ${name}`);
    await press(page, "Revoke");
    await page.locator("#keys li", { hasText: name }).waitFor({ state: "detached" });
    assert.equal(await page.locator(".secret").count(), secrets, name);
  }
});

test("an owner makes a team, and a member sees an agent only while it is assigned, is promoted, and is removed", async (t) => {
  const user = await cli("user", "create", "--email", "member@example.com");
  const [owner, member] = [await visit(t), await visit(t, { token: user.accountToken })];
  await owner.goto(home);
  await owner.locator(".switcher summary").click();
  await owner.getByLabel("Name of a new team").fill("Support");
  await press(owner, "Create");
  await see(owner, ".empty", "No agents yet");
  const team = owner.url();
  const org = team.split("/").at(-1) ?? "";
  await cli("org", "set-limit", "--org", org, "--messages", "5", "--per", "month");
  await open(owner, "Settings");
  await owner.getByLabel("User ID of a new member").fill(` ${user.id.toUpperCase()} `);
  await press(owner, "Add member");
  await see(owner, ".rows li", "member@example.com");

  await member.goto(url);
  await member.locator(".switcher summary").click();
  await member.getByRole("link", { name: "Support" }).click();
  await see(member, ".empty", "Ask an owner");

  await owner.goto(`${team}/agents/new`);
  await owner.getByLabel("Name", { exact: true }).fill("Triage");
  await owner.getByLabel("Runs on").selectOption("program:echo");
  await press(owner, "Create agent");
  await owner.locator(".tabs").getByRole("link", { name: "Settings" }).click();
  await press(owner, "Assign");
  await see(member, ".empty", "No missions yet");
  await open(member, "Triage");
  await send(member, "hello");
  await see(member, ".prose", "hello");
  await owner.locator("li", { hasText: "member@example.com" }).getByRole("button", { name: "Unassign" }).click();
  await see(member, "h1", "Agent not found");
  await owner.goto(`${team}/settings`);
  await see(owner, "main", "1 of 5 messages per month");
  assert.equal(await owner.locator("li", { hasText: "Organization ID" }).locator("code").innerText(), org);

  const row = owner.locator("li", { hasText: "member@example.com" });
  await row.getByRole("combobox").selectOption("Admin");
  await Promise.all([owner.waitForEvent("load"), row.getByRole("button", { name: "Save" }).click()]);
  assert.equal(await row.getByRole("combobox").inputValue(), "admin");
  await member.goto(team);
  await see(member, ".empty", "New agent");
  await row.getByRole("button", { name: "Remove" }).click();
  await owner.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await row.waitFor({ state: "detached" });
  assert.equal((await member.request.get(team)).status(), 403);
});
