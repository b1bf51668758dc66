// What waits for a person.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see, send } from "./acts.js";
import { scripts } from "./model.js";
import { home, newAgent, visit } from "./rig.js";

test("the list follows missions, and a question and a plan are answered", async (t) => {
  const agent = await newAgent("Asker", "--model", "local/model-1");
  scripts.set("Pick a size", ({ call }) => call("ask_user", { question: "Which size?" }));
  await (await newAgent("Bystander", "--model", "local/model-1")).start({ input: "Pick a size" });
  const page = await visit(t);
  await page.goto(`${home}?status=waiting`);
  await see(page, "tr.attention", "Pick a size");
  await page.locator("summary", { hasText: "All agents" }).click();
  await page.locator(".menu[open]").getByRole("link", { name: "Asker" }).click();
  await page.waitForURL(`${home}?agent=${agent.id}&status=waiting`);
  await see(page, ".empty", "No missions match");
  scripts.set("Pick a color", ({ call }) => call("ask_user", { question: "Which color?" }));
  scripts.set("Blue", ({ say }) => say("Blue it is."));
  await (await agent.start({ input: "Blue" })).ended();
  await agent.start({ input: "Pick a color" });
  await see(page, "tr.attention", "Has a question");
  assert.equal(await page.locator("tbody tr").count(), 1);
  assert.equal(await page.locator("tbody a").innerText(), "Pick a color");
  await open(page, "Pick a color");
  await see(page, ".prose", "Which color?");
  await send(page, "Blue");
  await see(page, ".prose", "Blue it is.");
  await see(page, "#state", "Completed");

  scripts.set("Paint", ({ say }) => say("First sand, then paint."));
  scripts.set("Carry out the plan.", ({ say }) => say("Painted."));
  await page.getByLabel("Mode").selectOption("plan");
  await send(page, "Paint");
  await press(page, "Carry out the plan");
  await see(page, ".prose", "Painted.");
});

test("a request for approval is withdrawn", async (t) => {
  const agent = await newAgent("Careful", "--model", "local/model-1", "--approvals", "write_file");
  scripts.set("Ask first", ({ call }) => call("write_file", { path: "a.txt", content: "a" }));
  const page = await visit(t);
  await page.goto((await agent.start({ input: "Ask first" })).page);
  await see(page, ".ask", "needs your approval");
  await press(page, "Cancel");
  await see(page, "#state", "Canceled");
  assert.equal(await page.locator(".ask").count(), 0);
});
