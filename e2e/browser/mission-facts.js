// What a mission was given, and what it left.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { see, twice } from "./acts.js";
import { inspect } from "./inspect.js";
import { receiver, receiverURL, scripts } from "./model.js";
import { api, home, newAgent, visit } from "./rig.js";

/** @param {import("playwright-core").Locator} link */
async function download(link) {
  const [file] = await Promise.all([link.page().waitForEvent("download"), link.click()]);
  return [file.suggestedFilename(), readFileSync(await file.path(), "utf8")];
}

test("a mission shows its cost, model, version and metadata, and marks a file that it deleted", async (t) => {
  const agent = await newAgent("Tidy", "--model", "local/model-1");
  const report = `reports/${"quarterly_revenue_".repeat(4)}emea.csv`;
  scripts.set("Write three files", ({ say, call, results }) => {
    if (results.length) return say("All are written.");
    call("write_file", { path: "%41.txt", content: "kept" });
    call("write_file", { path: report, content: "1,2" });
    call("write_file", { path: "scratch.txt", content: "gone" });
  });
  scripts.set("Clean up", ({ say, call, results }) => (results.length > 3 ? say("It is clean.") : call("delete_file", { path: "scratch.txt" })));
  const mission = await agent.start({ input: "Write three files", scope: "shop & co", metadata: { ticket: "T=1042", team: "billing" } });
  const page = await visit(t);
  await page.goto(mission.page);
  await see(page, "#facts a", "scratch.txt");
  await api("POST", `${mission.path}/messages`, { input: "Clean up" });
  await page.locator("#facts p", { hasText: /scratch\.txt\s*deleted/ }).waitFor();
  await see(page, "#state", "Completed");
  const { cost } = await (await api("GET", mission.path)).json();
  assert.match(await page.locator("#facts dl").innerText(), new RegExp(`Cost\\s+\\$${cost}\\s+Agent\\s+Version 1\\s+Model\\s+model-1`));
  const links = await page.locator("#facts a").evaluateAll((all) => all.map((link) => /** @type {HTMLAnchorElement} */ (link).href));
  assert.deepEqual(links.slice(0, -1), [
    `${agent.page}/versions`,
    `${home}?scope=shop+%26+co`,
    `${home}?metadata=team%3Dbilling`,
    `${home}?metadata=ticket%3DT%3D1042`,
    `${mission.page}/files/%2541.txt`,
    `${mission.page}/files/${report}`,
  ]);
  // What another mission deletes is still there as this one left it.
  scripts.set("Remove the other", ({ say, call, results }) => (results.length ? say("It is gone.") : call("delete_file", { path: "%41.txt" })));
  const inScope = async () => (await page.request.get(`${agent.page}/files/%2541.txt?mission=${mission.id}`)).status();
  assert.equal(await inScope(), 200);
  await (await agent.start({ input: "Remove the other", scope: "shop & co" })).ended();
  assert.equal(await inScope(), 404);
  assert.deepEqual(await download(page.getByRole("link", { name: "%41.txt" })), ["%41.txt", "kept"]);
  await inspect(page, "mission-facts");
  const cutOff = (/** @type {string} */ selector) => page.locator(selector, { hasText: report }).evaluate((name) => name.scrollWidth > name.clientWidth);
  assert.equal(await cutOff("#facts a span"), false);
  await page.setViewportSize({ width: 390, height: 800 });
  assert.deepEqual([await cutOff("#facts a span"), await cutOff(".call .excerpt")], [false, false]);
});

test("attachments are downloaded as they were sent, an output is read and copied, and each delivery is sent again", async (t) => {
  const agent = await newAgent("Parrot", "--program", "echo");
  const output = { verdict: "refund", orders: Array.from({ length: 250 }, (_, id) => ({ id })) };
  const attach = (/** @type {string} */ text) => [{ name: "%41.html", mediaType: "text/html", data: btoa(text) }, { name: `${"scanned_invoice_".repeat(5)}2.txt`, mediaType: "text/plain", data: btoa("paid") }];
  receiver.status = 500;
  const mission = await agent.start({ input: '{"verdict": "unsure"}', attachments: attach("<b>first</b>"), outputSchema: { type: "object" }, webhook: { url: `${receiverURL}/parrot` } });
  const page = await visit(t, { permissions: ["clipboard-read", "clipboard-write"] });
  await page.goto(mission.page);
  await see(page, "#delivery-1", "Given up");
  await see(page, "#timeline .failed", "Webhook attempt 1");
  receiver.status = 200;
  await api("POST", `${mission.path}/messages`, { input: JSON.stringify(output), attachments: attach("<b>second</b>") });
  await see(page, "#delivery-2", "Delivered");
  await see(page, "#delivery-1", "Given up");
  await inspect(page, "mission-output");
  const resend = () => page.locator("#delivery-1").getByRole("button", { name: "Send again" }).click();
  assert.deepEqual(await twice(page, "resend", resend, () => see(page, "#delivery-1", "Delivered")), [200, 409]);
  await see(page, "#delivery-1 .error", "has been sent in the meantime");
  assert.equal(receiver.paths.filter((path) => path === "/parrot").length, 3);
  await see(page, "#timeline .completed", "Webhook attempt 2");

  assert.deepEqual(await download(page.locator(".attached a", { hasText: "%41" }).first()), ["%41.html", "<b>first</b>"]);
  assert.deepEqual(await download(page.locator(".attached a", { hasText: "%41" }).last()), ["%41.html", "<b>second</b>"]);
  assert.equal(await page.locator(".prose").count(), 0, "the output is shown twice");
  await page.getByRole("button", { name: "Copy the output" }).last().click();
  await see(page, ".output button", "Copied");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), JSON.stringify(output, null, 2));
  await page.keyboard.press("Tab");
  await page.keyboard.press("PageDown");
  await page.waitForFunction(() => document.activeElement?.matches(".output pre") && document.activeElement.scrollTop > 0);
});
