// What users, models and tools wrote stays text.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { see } from "./acts.js";
import { inspect } from "./inspect.js";
import { gate, receiver, receiverURL, scripts } from "./model.js";
import { cli, home, newAgent, newTeam, visit } from "./rig.js";

const markup = `"'></title></textarea><script>alert(1)</script><img src=x onerror=alert(2)>`;
const fileName = `"><img src=x onerror=alert(3)>.html`;

// With the policy off, this shows that the escaping holds by itself.
test("script in a name, a title, a scope, an input, a result and a file does nothing", async (t) => {
  const agent = await newAgent(markup, "--model", "local/model-1", "--instructions", markup, "--role", markup, "--description", markup);
  scripts.set(markup, ({ say, think, call, results }) => {
    if (results.length) return say(`${markup}\n\n[click](javascript:alert(4)) ![pixel](${receiverURL}/pixel)`);
    think(markup);
    call("write_file", { path: fileName, content: markup });
    call("read_file", { path: fileName });
  });
  const mission = await agent.start({ input: markup, title: markup, scope: markup });
  await mission.ended();
  const page = await visit(t, { bypassCSP: true });
  for (const [address, selector, text] of [
    [home, ".missions a", markup],
    [`${home}/agents`, ".tiles p", markup],
    [`${agent.page}/settings`, "[name=instructions]", markup],
    [mission.page, ".said", markup],
    [mission.page, ".prose", markup],
    [mission.page, ".call pre", markup],
    [mission.page, "#facts a", fileName],
    [mission.page, "#facts dd", markup],
    [`${agent.page}/files?mission=${mission.page.split("/").at(-1)}`, ".rows a", fileName],
  ]) {
    if (page.url() !== address) await page.goto(address);
    await page.locator(selector, { hasText: text }).first().waitFor({ state: "attached" });
    assert.equal(await page.locator("body script, main img, [onerror], [href^=javascript]").count(), 0, address);
  }
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator(".rows a").click()]);
  assert.equal(readFileSync(await download.path(), "utf8"), markup);
  assert(!receiver.paths.includes("/pixel"), "an image was fetched");
});

test("the policy stops a script that did get into a page", async (t) => {
  const page = await (await visit(t)).context().newPage();
  await page.goto(home);
  await assert.rejects(page.addScriptTag({ content: "document.title = 'ran'" }), /Content Security Policy/);
  assert.equal(await page.title(), "Missions · houston");
});

test("an answer that takes several events is shown whole", async (t) => {
  const answer = `${"0123456789\u2028".repeat(15_000)}end`;
  scripts.set("a long one", ({ say }) => say(answer));
  const mission = await (await newAgent("Writer", "--model", "local/model-1")).start({ input: "a long one" });
  const page = await visit(t);
  await page.goto(mission.page);
  await see(page, ".prose", "end");
  assert.equal((await page.locator(".prose").allTextContents()).join(""), answer);
});

test("reference links render, and a wide table scrolls by keyboard", async (t) => {
  const row = (/** @type {(column: number) => string} */ cell) => `|${Array.from({ length: 20 }, (_, column) => cell(column)).join("|")}|\n`;
  const table = row((column) => `Region ${column}`) + row(() => "-") + row(() => "1,204");
  scripts.set("with sources", ({ say }) => say(`See [the guide][1].\n\n${table}\n[error]: timeout\n\n[1]: https://example.com/guide`));
  const page = await visit(t);
  await page.goto((await (await newAgent("Citer", "--model", "local/model-1")).start({ input: "with sources" })).page);
  assert.equal(await page.getByRole("link", { name: "the guide" }).getAttribute("href"), "https://example.com/guide");
  assert.match(await page.locator(".prose").innerText(), /\[error\]: timeout$/);
  await page.getByRole("link", { name: "the guide" }).focus();
  await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowRight");
  await page.waitForFunction(() => document.activeElement?.matches("table[tabindex]") && document.activeElement.scrollLeft > 0);
  await inspect(page, "markdown");
});

test("instructions that a member may only read need no mouse", async (t) => {
  const [team, user] = await Promise.all([newTeam("Readers"), cli("user", "create", "--email", "only-reads@example.com")]);
  const agent = await team.newAgent("Wordy", "--model", "local/model-1", "--instructions", "Check the order first.\n".repeat(60));
  await cli("org", "add-member", "--org", team.id, "--user", user.id, "--role", "user");
  await cli("agent", "assign", "--org", team.id, "--agent", agent.id, "--user", user.id);
  const page = await visit(t, { token: user.accountToken });
  await page.goto(`${agent.page}/settings`);
  const field = page.locator("[name=instructions]");
  assert(!(await field.isEditable()));
  assert(await field.evaluate((one) => one.matches(":enabled") || one.scrollHeight <= one.clientHeight), "the keyboard cannot reach the end");
});

test("of a long answer that grows, only the end is sent again", async (t) => {
  const [more, last] = [gate(), gate()];
  const rows = Array.from({ length: 3000 }, (_, i) => `| Order ${i} | **paid** | 12.50 |\n`).join("");
  scripts.set("all orders", async ({ say }) => {
    say(`From [the ledger][1]:\n\n| Order | State | Total |\n|-|-|-|\n${rows}`);
    await more.opened;
    say("| One more | open | 1.00 |\n");
    await last.opened;
    say("\n[1]: https://example.com/ledger");
  });
  const page = await visit(t);
  const network = await page.context().newCDPSession(page);
  await network.send("Network.enable");
  await page.goto((await (await newAgent("Clerk", "--model", "local/model-1")).start({ input: "all orders" })).page);
  await page.locator(".prose").last().getByText("Order 2999").waitFor();
  let received = 0;
  network.on("Network.dataReceived", ({ dataLength }) => (received += dataLength));
  more.open();
  await page.locator(".prose").last().getByText("One more").waitFor();
  last.open();
  await page.locator('.prose a[href="https://example.com/ledger"]').waitFor();
  assert.equal(await page.locator(".prose tbody tr").count(), 3001);
  assert(received > 0 && received < rows.length, `${received} bytes were sent for two more lines`);
});
