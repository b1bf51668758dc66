// Charts and usage.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see } from "./acts.js";
import { inspect } from "./inspect.js";
import { gate, scripts } from "./model.js";
import { api, cli, newAgent, newTeam, visit } from "./rig.js";

test("the strip above a list has dashes until a turn ends, follows its missions, and leads to their usage", async (t) => {
  const agent = await newAgent("Charted", "--model", "local/model-1");
  const page = await visit(t);
  const held = gate();
  scripts.set("Add up", async ({ say }) => (await held.opened, say("Four.")));
  await agent.start({ input: "Add up" });
  await page.goto(agent.page);
  const figures = page.locator("#charts figcaption strong");
  assert.deepEqual(await figures.allInnerTexts(), ["–", "–", "–"]);
  held.open();
  await see(page, "#charts figcaption", "1 0 failed");
  await page.locator("#chart-outcomes .plot").focus();
  await see(page, "#chart-tip", "Failed 0");
  await agent.start({ input: "Have no script" });
  await see(page, "#charts figcaption", "2 1 failed");
  await see(page, "#chart-tip", "Failed 1");
  assert.match((await figures.allInnerTexts()).join(), /^2,0 s,\$0\.\d+$/);
  await open(page, "See usage");
  await see(page, "#by-agent", "Charted");
  assert.equal(new URL(page.url()).search, `?agent=${agent.id}&period=24h`);
});

test("Usage has a period's cost, tokens, failures and waits, for pointer, finger and keyboard", async (t) => {
  const team = await newTeam("Metered");
  const [priced, unpriced] = await Promise.all([
    team.newAgent("Support triage", "--model", "local/model-1", "--approvals", "write_file", "--when-busy", "queue"),
    team.newAgent("Release notes", "--model", "local/model-2"),
  ]);
  const held = gate();
  scripts.set("Sort the tickets", async ({ say, call, results }) => (await held.opened, results.length ? say("Sorted.") : call("write_file", { path: "a.txt", content: "a" })));
  scripts.set("Sum up", ({ say }) => say("All is well."));
  const asking = await priced.start({ input: "Sort the tickets" });
  const queued = await priced.start({ input: "Have no script" });
  await (await unpriced.start({ input: "Sum up" })).ended();
  held.open();
  await queued.ended();
  await cli("org", "set-budget", "--org", team.id, "--usd", "0.05", "--per", "month");

  const page = await visit(t, { hasTouch: true, timezoneId: "Asia/Tokyo" });
  await page.goto(team.home);
  await open(page, "Usage");
  const figure = (/** @type {string} */ chart) => page.locator(`#chart-${chart} figcaption strong`).innerText();
  assert.equal(await figure("person"), "–");
  assert.match(await figure("queue"), /^[1-9][\d.]* m?s$/);
  await api("POST", `${asking.path}/cancel`, {}, team.id);
  await see(page, "#chart-outcomes figcaption", "1 of 4 turns");
  assert.match(await figure("person"), /^[1-9][\d.]* m?s$/);

  const { total, to: today } = await (await api("GET", "/v1/usage", undefined, team.id)).json();
  assert(Math.abs(Number((await figure("cost")).slice(1)) - total.cost) < 0.0001);
  await see(page, "#chart-cost figcaption", `${total.unpricedTokens.toLocaleString("en")} tokens have no price`);
  assert.deepEqual(await page.locator("#usage-charts .legend li").allInnerTexts(), ["Cost", "Read", "Written", "Failed", "Canceled", "Average per turn", "Average per wait"]);
  await see(page, "#by-model tr:has-text('local/model-2')", "Unpriced");
  await see(page, "#by-agent tr:has-text('Support triage')", "1 (33%)");
  await see(page, "#org-budget", "of $0.05 this month");
  await inspect(page, "usage");

  const [plot, tip] = [page.locator("#chart-tokens .plot"), page.locator("#chart-tip")];
  const dayOf = async () => new Date(`${(await tip.locator("strong").innerText()).replace(",", "")}`).toISOString().slice(0, 10);
  const daysAgo = (/** @type {number} */ days) => new Date(Date.parse(today) - days * 86_400_000).toISOString().slice(0, 10);
  await plot.focus();
  assert.deepEqual(await tip.locator("b").allInnerTexts(), [total.usage.context_tokens, total.usage.output_tokens].map((count) => count.toLocaleString("en")));
  await page.keyboard.press("ArrowLeft");
  assert.equal(await dayOf(), daysAgo(1));
  await page.keyboard.press("Escape");
  await tip.waitFor({ state: "hidden" });
  await plot.hover({ position: { x: 2, y: 20 } });
  assert.equal(await dayOf(), daysAgo(29));
  await page.locator("h1").tap();
  await tip.waitFor({ state: "hidden" });
  await plot.tap({ position: { x: ((await plot.boundingBox())?.width ?? 0) - 2, y: 20 } });
  assert.equal(await dayOf(), today);
  assert.equal(await page.getByRole("table", { name: "Tokens by day" }).getByRole("rowheader").count(), 30);

  await page.locator("#by-agent").getByRole("link", { name: "Release notes" }).click();
  await see(page, "#chart-cost figcaption strong", "Unpriced");
  await page.getByLabel("To", { exact: true }).fill(daysAgo(40));
  await press(page, "Show");
  await see(page, ".empty", "ends before it begins");
  await page.getByLabel("From").fill(daysAgo(50));
  await press(page, "Show");
  await see(page, ".empty", "Nothing was used");
  assert.equal(new URL(page.url()).search, `?from=${daysAgo(50)}&to=${daysAgo(40)}&agent=${unpriced.id}`);
});
