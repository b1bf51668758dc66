// Trying other instructions on past missions.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see } from "./acts.js";
import { inspect } from "./inspect.js";
import { gate, scripts } from "./model.js";
import { api, cli, newAgent, visit } from "./rig.js";

const rules = "You answer questions about orders.\nBe brief.";

const settingsOf = async (/** @type {string} */ id) => Object((await cli("agent", "show", "--agent", id)).settings);

test("instructions are edited, rehearsed once, compared, adjusted and saved", async (t) => {
  const agent = await newAgent("Order desk", "--model", "local/model-1", "--instructions", rules, "--tools", "files,fetch", "--concurrency", "3");
  const held = gate();
  let rehearsing = false;
  scripts.set("Where is order 1041?", async ({ say }) => {
    if (rehearsing) await held.opened;
    say(rehearsing ? "Order **1041** left on Monday.\n\n- Carrier: post\n- Due: Thursday" : "It has shipped.");
  });
  scripts.set("Is the shop open?", ({ say, call }) => (rehearsing ? call("web_fetch", { url: "https://example.com/hours" }) : say("Yes, until six.")));
  scripts.set("Thank you", ({ say }) => say("You are welcome."));
  for (const input of ["Where is order 1041?", "Is the shop open?", "Thank you"]) await (await agent.start({ input })).ended();
  rehearsing = true;

  const page = await visit(t);
  await page.goto(agent.page);
  await open(page, "Rehearsals");
  const editor = page.getByLabel("Instructions");
  const edited = "\nYou answer questions about orders.\nName the order, and its carrier. ";
  await editor.fill(edited);
  await page.reload();
  assert.equal(await editor.inputValue(), edited);
  await page.route("**/rehearsals", async (route) => (await route.fetch(), route.abort()), { times: 1 });
  await press(page, "Rehearse");
  await see(page, ".error", "did not answer");
  await press(page, "Rehearse");
  await see(page, "#report-progress", "2 of 3 done");
  assert.equal((await (await api("GET", `${agent.path}/rehearsals`)).json()).rehearsals.length, 1);
  held.open();
  await see(page, "#report", "2 changed, 1 the same");
  assert.deepEqual(await page.locator(".compared > summary .badge").allInnerTexts(), ["Diverged", "Changed", "Same"]);
  await see(page, ".take .callout", "https://example.com/hours");
  assert.match((await page.locator(".compared").nth(1).locator(".take").allInnerTexts()).join("|"), /\$0\.[^]*It has shipped\.\|After[^]*Order 1041 left/);
  await page.getByText("Changes by line").last().click();
  await inspect(page, "rehearsal");

  await open(page, "Adjust and try again");
  await see(page, "#rehearse", "your last try");
  assert.equal(await editor.inputValue(), edited);
  await inspect(page, "rehearsals");
  await page.setViewportSize({ width: 390, height: 800 });
  assert((await page.locator("#rehearsals .why").evaluate((outcome) => outcome.clientHeight)) < 30, "the outcome is squeezed");
  await editor.fill(`${edited}\nBe kind.`);
  scripts.set('Thursday"}]', ({ say }) => say("Better. It names the <b>carrier</b>."));
  await page.getByLabel("A model as judge").fill("local/model-1");
  await press(page, "Rehearse");
  await see(page, "#tried ins", "Be kind.");
  await see(page, ".compared .callout", "Better, in the opinion of model-1. It names the <b>carrier</b>.");
  await see(page, "#report-figures", "1 better");
  await cli("agent", "change", "--agent", agent.id, "--concurrency", "2");
  await press(page, "Save as a new version");
  await see(page, ".toast", "Saved as version 2");
  const { instructions, concurrency } = await settingsOf(agent.id);
  assert.deepEqual({ instructions, concurrency }, { instructions: `${edited}\nBe kind.`, concurrency: 2 });
});

test("a rehearsal never undoes someone's instructions, and one of more than those is only read, canceled and deleted", async (t) => {
  const agent = await newAgent("Greeter", "--model", "local/model-1", "--instructions", rules);
  const change = (/** @type {string} */ instructions) => cli("agent", "change", "--agent", agent.id, "--instructions", instructions);
  scripts.set("Greet the guest", ({ say }) => say("Hello."));
  await (await agent.start({ input: "Greet the guest" })).ended();
  const page = await visit(t);
  await page.goto(`${agent.page}/rehearsals`);
  await page.getByLabel("Instructions").fill("Be warm.");
  await change("Be formal.");
  await page.reload();
  await press(page, "Rehearse");
  await see(page, "#rehearsal-basis ins", "Be formal.");
  await page.goto(`${agent.page}/versions`);
  await page.goto(`${agent.page}/rehearsals`);
  assert.equal(await page.getByLabel("Instructions").inputValue(), "Be warm.");
  await press(page, "Rehearse");
  await see(page, "#report", "1 the same");
  await page.route("**/save", async (route) => (await change("Be loud."), route.continue()));
  const refused = page.waitForResponse("**/save");
  await press(page, "Save as a new version");
  assert.equal((await refused).status(), 409);
  await see(page, "#report-actions", "The agent was changed after this rehearsal began");
  assert.equal((await settingsOf(agent.id)).instructions, "Be loud.");

  await cli("agent", "pause", agent.id);
  await api("POST", `${agent.path}/rehearsals`, { instructions: "Be quiet.", model: "local/model-2" });
  await open(page, "Rehearsals");
  await open(page, "Model, Instructions, against version 3");
  await see(page, "#tried ins", "model-2");
  await see(page, "#report-actions", "cannot be saved from here");
  await press(page, "Cancel rehearsal");
  await see(page, ".compared", "Not compared");
  await press(page, "Delete");
  await page.locator("#confirm-yes").click();
  await see(page, ".toast", "Rehearsal deleted");
  assert.equal(await page.locator("#rehearsals li").count(), 1);
});
