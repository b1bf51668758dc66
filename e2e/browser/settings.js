// Keys, members, assignments and teams.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see, send, twice } from "./acts.js";
import { inspect } from "./inspect.js";
import { cli, newTeam, url, visit } from "./rig.js";

/** @typedef {import("playwright-core").Page} Page */

/**
 * Answers the confirmation that is open.
 * @param {Page} page
 * @param {string} question
 * @param {string} name
 */
async function confirm(page, question, name) {
  await see(page, "dialog[open]", question);
  await page.getByRole("dialog").getByRole("button", { name }).click();
}

/**
 * Presses a button. The server does what it asks, and the browser never hears of it.
 * @param {Page} page
 * @param {string} name
 * @param {string} path
 * @returns {Promise<string>} the answer that was lost
 */
async function pressUnanswered(page, name, path) {
  let lost = "";
  await page.route(`**${path}`, async (route) => ((lost = await (await route.fetch()).text()), route.abort()), { times: 1 });
  await press(page, name);
  await see(page, ".error", "did not answer");
  return lost;
}

test("a team, an agent and a key whose answers were lost are each made once, and the key is shown until it is revoked", async (t) => {
  const user = await cli("user", "create", "--email", "founder@example.com");
  await cli("key", "create", "--user", "founder@example.com", "--name", "worn");
  const page = await visit(t, { token: user.accountToken });
  await page.goto(url);
  await page.locator(".switcher summary").click();
  await page.getByLabel("Name of a new team").fill("Launch");
  await pressUnanswered(page, "Create", "/console/orgs");
  await press(page, "Create");
  await see(page, ".switcher summary", "Launch");
  assert.equal(await page.locator(".switcher a", { hasText: "Launch" }).count(), 1);
  const team = page.url();

  await open(page, "New agent");
  await page.getByLabel("Name", { exact: true }).fill("Single");
  await page.getByLabel("Runs on").selectOption("program:echo");
  await pressUnanswered(page, "Create agent", "/agents");
  await press(page, "Create agent");
  await see(page, "h1", "Single");
  assert.equal(await page.locator("#roster a").count(), 1);

  await page.goto(`${team}/settings`);
  await page.getByLabel("Name of a new key").fill("fresh");
  const lost = await pressUnanswered(page, "Create key", "/keys");
  await pressUnanswered(page, "Create key", "/keys");
  await page.reload();
  await press(page, "Create key");
  const key = await page.locator(".secret code").innerText();
  assert(lost.includes(key));
  assert.equal((await fetch(`${url}/agents`, { headers: { Authorization: `Bearer ${key}` } })).status, 200);
  assert.equal(await page.locator("#keys li").count(), 2);

  for (const [name, secrets] of Object.entries({ worn: 1, fresh: 0 })) {
    await page.getByRole("button", { name: `Revoke ${name}` }).press("Enter");
    await twice(page, "revoke", () => page.getByRole("dialog").getByRole("button", { name: "Revoke" }).press("Enter"));
    await page.locator("#keys li", { hasText: name }).waitFor({ state: "detached" });
    assert.equal(await page.locator(".secret").count(), secrets, name);
    assert.equal(await page.locator("#keys:focus-within").count(), 1, name);
  }
  // The same name, asked for anew, is another key.
  await page.getByLabel("Name of a new key").fill("fresh");
  await press(page, "Create key");
  assert.notEqual(await page.locator(".secret code").innerText(), key);
});

test("an owner adds members by email, assigns one, changes two roles and removes one", async (t) => {
  const [email, long] = ["member@example.com", "maximiliane.featherstonehaugh.contractor@customer-operations.emea.example.com"];
  const [user, team] = await Promise.all([cli("user", "create", "--email", email), newTeam("Support"), cli("user", "create", "--email", long)]);
  const [owner, member] = [await visit(t), await visit(t, { token: user.accountToken })];
  await cli("org", "set-limit", "--org", team.id, "--messages", "5", "--per", "month");
  await owner.goto(`${team.home}/settings`);
  const field = owner.getByLabel("Email of a new member");
  for (const [typed, shownIn, words] of [
    ["membr@example.com", ".error", "Nobody has an account with the email membr@example.com: check its spelling"],
    ["member", ".error", "give the whole address"],
    [" Mem Ber <Member@Example.com> ", "#notice", `Added ${email} as a member.`],
    [long, "#members", long],
  ]) {
    await field.fill(typed);
    await field.press("Enter");
    await see(owner, shownIn, words);
    assert.equal(await field.and(owner.locator(":focus")).inputValue(), shownIn === ".error" ? typed : "");
  }

  await member.goto(url);
  await member.locator(".switcher summary").click();
  await member.getByRole("link", { name: "Support" }).click();
  await see(member, ".empty", "Ask an owner");

  const agent = await team.newAgent("Triage", "--program", "echo");
  await owner.goto(`${agent.page}/settings`);
  await press(owner, `Assign ${email}`);
  await see(owner, "#assignments li:focus", "Assigned");
  await see(member, ".empty", "No missions yet");
  await open(member, "Triage");
  await send(member, "hello");
  await see(member, ".prose", "hello");
  await cli("agent", "assign", "--org", team.id, "--agent", agent.id, "--user", long);
  assert.deepEqual(await twice(owner, "assignments", () => press(owner, `Unassign ${email}`)), [200, 200]);
  await see(member, "h1", "Agent not found");
  await see(owner, `#assignments li:has-text("${long}")`, "Assigned");
  await inspect(owner, "assignments");

  await owner.goto(`${team.home}/settings`);
  await see(owner, ".panel:has(h2:text-is('Message limit'))", "1 of 5 messages per month");
  assert.equal(await owner.locator("li", { hasText: "Organization ID" }).locator("code").innerText(), team.id);
  const roleOf = (/** @type {string} */ name) => owner.getByRole("combobox", { name: `Role of ${name}` });
  await roleOf(email).selectOption("Admin");
  await roleOf(long).selectOption("Owner");
  await press(owner, `Save the role of ${email}`);
  await see(owner, "#notice", `${email} is now an admin.`);
  await see(owner, "#members li:focus-within", email);
  assert.deepEqual([await roleOf(email).inputValue(), await roleOf(long).inputValue()], ["admin", "owner"]);
  assert.match((await owner.locator("#members li:has(.badge:visible)").innerText()).replace(/\s+/g, " "), /^maximiliane\S+ Not saved/);
  await member.goto(team.home);
  await see(member, ".empty", "New agent");

  // What is not saved yet stays based on the role that was shown.
  await cli("org", "set-role", "--org", team.id, "--user", long, "--role", "admin");
  await press(owner, `Save the role of ${long}`);
  await see(owner, "#members .error", "role is now admin");
  await owner.getByLabel("Name of a new key").fill("Deployments from the build server");
  await press(owner, "Create key");
  await see(owner, ".secret", "hst_");
  await inspect(owner, "settings-members");

  await press(owner, `Remove ${email}`);
  await twice(owner, "remove", () => confirm(owner, `Remove ${email} from Support?`, "Remove"));
  await roleOf(email).waitFor({ state: "detached" });
  assert.equal(await owner.locator("#members:focus-within").count(), 1);
  assert.equal((await member.request.get(team.home)).status(), 403);
});

test("demoting, unassigning or removing yourself asks first", async (t) => {
  const email = "stepping.down@example.com";
  const [user, team] = await Promise.all([cli("user", "create", "--email", email), newTeam("Handover")]);
  const agent = await team.newAgent("Ledger", "--program", "echo");
  await cli("org", "add-member", "--org", team.id, "--user", email, "--role", "owner");
  await cli("agent", "assign", "--org", team.id, "--agent", agent.id, "--user", email);
  const page = await visit(t, { token: user.accountToken });
  let sent = 0;
  page.on("request", (request) => void (request.method() === "POST" && sent++));
  /** @type {(button: string, question: string, verb: string, notice: string) => Promise<void>} */
  const declineThenAgree = async (button, question, verb, notice) => {
    sent = 0;
    for (const reply of ["Keep it", verb]) {
      await press(page, button);
      await confirm(page, question, reply);
    }
    await see(page, "#notice", notice);
    assert.equal(sent, 1);
  };

  await page.goto(`${team.home}/settings`);
  await page.getByRole("combobox", { name: `Role of ${email}` }).selectOption("Admin");
  await page.route("**/role", async (route) => (await route.fetch(), route.continue()));
  await declineThenAgree(`Save the role of ${email}`, "Stop being an owner of Handover?", "Save", "You are now an admin.");
  assert.equal(await page.locator("#members select").count(), 0);

  await page.goto(`${agent.page}/settings`);
  await declineThenAgree(`Unassign ${email}`, "Unassign yourself from Ledger? You lose it", "Unassign", "You are no longer assigned to Ledger.");
  await see(page, ".empty", "No agents yet");

  await page.goto(`${team.home}/settings`);
  await declineThenAgree("Leave", "Leave Handover?", "Leave", "You have left the team.");
  assert.equal((await page.request.get(team.home)).status(), 403);
});
