// The list of missions.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see } from "./acts.js";
import { home, newAgent, visit } from "./rig.js";

test("the list has pages, newest first across agents, and is walked by keyboard", async (t) => {
  const agents = [await newAgent("Even", "--program", "echo"), await newAgent("Odd", "--program", "echo")];
  const titles = Array.from({ length: 52 }, (_, number) => `Number ${number}`);
  for (const [number, input] of titles.entries()) await (await agents[number % 2].start({ input })).ended();
  titles.reverse();
  const page = await visit(t);
  await page.goto(home);
  assert.deepEqual(await page.locator("tbody a").allInnerTexts(), titles.slice(0, 50));
  await open(page, "Older");
  await page.waitForURL(/before/);
  assert.deepEqual((await page.locator("tbody a").allInnerTexts()).slice(0, 2), titles.slice(50));

  // Past the skip link come two menus, seven filters and the first row.
  for (const key of ["Tab", "Enter", ...Array(10).fill("Tab"), "Enter"]) await page.keyboard.press(key);
  await see(page, "h1", "Number 1");
});

test("a deleted mission leaves the list and its open page", async (t) => {
  const agent = await newAgent("Forgetful", "--program", "echo");
  const mission = await agent.start({ input: "forget me" });
  const page = await visit(t);
  const [watcher, list] = [await page.context().newPage(), await page.context().newPage()];
  await Promise.all([page.goto(mission.page), watcher.goto(mission.page), list.goto(agent.page)]);
  await see(watcher, ".prose", "forget me");
  await see(list, "tbody", "forget me");
  await press(page, "Delete mission");
  await page.getByRole("dialog").getByRole("button", { name: "Delete mission" }).click();
  await see(page, ".empty", "No missions yet");
  await see(list, ".empty", "No missions yet");
  await see(watcher, "h1", "Mission not found");
});
