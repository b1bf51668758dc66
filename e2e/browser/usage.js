// Charts and usage.
import assert from "node:assert/strict";
import { test } from "node:test";
import { see } from "./acts.js";
import { scripts } from "./model.js";
import { newAgent, visit } from "./rig.js";

test("the charts follow missions, with their outcomes, durations and tokens", async (t) => {
  const agent = await newAgent("Charted", "--model", "local/model-1");
  const page = await visit(t);
  await page.goto(agent.page);
  scripts.set("Add up", ({ say }) => say("Four."));
  await agent.start({ input: "Add up" });
  await see(page, "tbody", "Completed");
  await see(page, "#charts rect.completed", "1 completed");
  const [duration, tokens] = await page.locator("td.number").allInnerTexts();
  assert.deepEqual(await page.locator("#charts strong").allInnerTexts(), ["1 mission", duration, tokens]);
  assert.deepEqual(await page.locator("#charts rect").allTextContents(), ["1 completed", `median ${duration}`, `${tokens} tokens`]);
  await agent.start({ input: "Have no script" });
  await see(page, "#charts rect.failed", "1 failed");
  await see(page, "#charts figcaption", "2 missions 1 failed");
});
