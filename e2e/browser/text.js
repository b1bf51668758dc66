// What users, models and tools wrote stays text.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { receiver, receiverURL, scripts } from "./model.js";
import { home, newAgent, visit } from "./rig.js";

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
  assert.equal(await page.locator(".prose", { hasText: "end" }).textContent(), answer);
});
