// What a person sends to a mission: messages, verdicts, retries and forks.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, press, see, send, twice } from "./acts.js";
import { inspect } from "./inspect.js";
import { gate, scripts } from "./model.js";
import { api, cli, newAgent, newTeam, operator, url, visit } from "./rig.js";

const model = ["--model", "local/model-1"];

test("a change to a plan stays in plan mode, even from a page that has not seen the plan", async (t) => {
  const agent = await newAgent("Surveyor", ...model);
  const planning = gate();
  scripts.set("Say hello", ({ say }) => say("Hello."));
  scripts.set("Plan the fence", ({ say }) => planning.opened.then(() => say("Dig, then build.")));
  for (const change of ["Make it taller", "Make it green", "Make it cheap", "Just build it"]) {
    let calls = 0;
    scripts.set(change, ({ say, call }) => (calls++ ? say(`Done: ${change}`) : call("write_file", { path: `${change}.txt`, content: "built" })));
  }
  const mission = await agent.start({ input: "Say hello" });
  await mission.ended();
  const [page, behind] = [await visit(t), await visit(t)];
  await behind.route("**/live?*", (route) => route.abort());
  await behind.goto(mission.page);
  await page.goto(mission.page);
  await api("POST", `${mission.path}/messages`, { input: "Plan the fence", mode: "plan" });
  await send(behind, "Make it taller");
  await see(page, "#queue", "Make it taller");
  planning.open();
  await see(page, ".prose", "Done: Make it taller");
  await page.locator(".ask").waitFor();
  await send(behind, "Make it green");
  await see(page, ".prose", "Done: Make it green");
  await page.locator(".ask").waitFor();
  assert.equal(await page.locator("#mode option:checked").innerText(), "Keep planning");
  await send(page, "Make it cheap");
  await see(page, ".prose", "Done: Make it cheap");
  await page.locator(".ask").waitFor();
  await page.locator("#mode").selectOption("auto");
  await send(page, "Just build it");
  await see(page, "#facts a", "Just build it.txt");
  assert.deepEqual((await (await api("GET", mission.path)).json()).files.created, ["Just build it.txt"]);
});

test("a call that was approved or declined says by whom, and keeps its arguments", async (t) => {
  const team = await newTeam("Records");
  const agent = await team.newAgent("Filer", ...model, "--approvals", "write_file");
  const email = "records@example.com";
  const colleague = await cli("user", "create", "--email", email);
  await cli("org", "add-member", "--org", team.id, "--user", colleague.id, "--role", "owner");
  /** @type {(token: string, approved: boolean) => Promise<void>} */
  const answer = async (token, approved) => {
    const [{ id }] = (await (await api("GET", mission.path, undefined, team.id)).json()).pendingInteraction.steps;
    const headers = { Authorization: `Bearer ${token}`, "x-houston-org": team.id };
    assert((await fetch(`${url}${mission.path}/messages`, { method: "POST", headers, body: JSON.stringify({ approvals: [{ id, approved }] }) })).ok);
  };
  let asked = 0;
  scripts.set("File it", ({ say, call }) => (++asked > 4 ? say("That is all.") : call("write_file", { path: `draft-${asked}.txt`, content: "Dear team" })));
  const mission = await agent.start({ input: "File it" });
  const page = await visit(t);
  await page.goto(mission.page);
  const call = (/** @type {number} */ number) => page.locator(".call", { hasText: `draft-${number}.txt` });
  await see(page, ".ask", "draft-1.txt");
  await press(page, "Decline");
  await see(page, ".ask", "draft-2.txt");
  await answer(colleague.accountToken, true);
  await see(page, ".ask", "draft-3.txt");
  await send(page, "Not that one. File it");
  await see(page, ".ask", "draft-4.txt");
  await answer(operator.apiKey, false);
  await see(page, ".prose", "That is all.");
  await see(page, ".verdict", "Declined by your key");
  assert.deepEqual((await page.locator(".verdict").allInnerTexts()).slice(0, 3), ["Declined by Operator", `Approved by ${email}`, "Declined with a reply by Operator"]);
  assert.deepEqual(await page.locator(".call .badge").allInnerTexts(), ["Declined", "Declined", "Declined"]);
  assert.deepEqual(await page.locator("#timeline .tool .detail").allTextContents(), ["Declined", "Declined", "Declined"]);
  await call(1).locator("summary").click();
  await call(1).locator("pre", { hasText: "Dear team" }).waitFor();
  await inspect(page, "mission-verdicts");
});

test("a failed mission is retried once for each failure that was seen, and is forked from a turn", async (t) => {
  const agent = await newAgent("Traveller", ...model);
  scripts.set("Plan a trip", ({ say }) => say("Go to Lisbon."));
  const mission = await agent.start({ input: "Plan a trip" });
  await mission.ended();
  const page = await visit(t);
  await page.goto(mission.page);
  await send(page, "Book the hotel");
  assert.deepEqual(await twice(page, "retry", () => press(page, "Retry"), () => page.locator("#retry-3").waitFor()), [200, 200]);
  assert.equal((await page.request.post(`${mission.page}/retry`, { form: { turn: "2" } })).status(), 409);
  scripts.set("Book the hotel", ({ say }) => say("It is booked."));
  await cli("agent", "change", "--agent", agent.id, "--instructions", "Be thrifty.");
  await page.getByText("Fork from turn 1").click();
  await page.getByRole("button", { name: "Retry with version 2" }).waitFor();
  await inspect(page, "mission-retry");
  await press(page, "Retry with version 2");
  await see(page, ".prose", "It is booked.");
  await see(page, "#facts", "Version 2");
  assert.equal(await page.locator("#timeline .turn").count(), 4);

  scripts.set("Make it cheaper", ({ say }) => say("Take the train."));
  await page.locator("#fork-1 textarea").fill("Make it cheaper");
  await page.route("**/fork", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press(page, "Start the fork");
  await see(page, "#fork-1 .error", "did not answer");
  await press(page, "Start the fork");
  await see(page, ".prose", "Take the train.");
  await see(page, "#facts", "Version 1");
  assert.equal((await (await api("GET", `${agent.path}/missions`)).json()).missions.length, 2);
  const fork = page.url();
  await open(page, "Turn 1 of its source");
  await page.waitForURL(mission.page);
  await page.goto(fork);
  await api("DELETE", mission.path);
  await see(page, "#facts p", "Turn 1 of a deleted mission");
});

test("an interrupt whose answer was lost runs once when it is sent again", async (t) => {
  const agent = await newAgent("Hasty", ...model);
  scripts.set("Drone on", ({ say }) => (say("Droning"), gate().opened));
  scripts.set("Enough", ({ say }) => say("Quiet now."));
  const mission = await agent.start({ input: "Drone on" });
  const page = await visit(t);
  await page.goto(mission.page);
  await page.getByLabel("Interrupt").check();
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await send(page, "Enough");
  await see(page, ".prose", "Quiet now.");
  await page.locator("#manner").waitFor({ state: "hidden" });
  await see(page, ".composer .error", "did not answer");
  await press(page, "Send");
  await page.waitForFunction(() => document.querySelector("textarea#input:placeholder-shown"));
  assert.equal((await (await api("GET", mission.path)).json()).turn, 2);
});
