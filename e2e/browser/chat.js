// examples/chat, with its own server and worker.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import axe from "axe-core";
import { cli, kill, newAgent, operator, restart, url, visit } from "./rig.js";

/** @typedef {import("playwright-core").Page} Page */

const help = "I can look an order up, or refund it. Reload this page or stop the server while I write, and I will carry on.";
const found = "Order 1042 is a blue teapot, for $42. It was delivered on Monday.";

const button = (/** @type {Page} */ page, /** @type {string} */ name) => page.getByRole("button", { name, exact: true });
const idle = (/** @type {Page} */ page) => page.locator("#send:enabled").waitFor();

/** @param {Page} page @param {string} text */
async function send(page, text) {
  await idle(page);
  await page.getByLabel("Message").fill(text);
  await page.keyboard.press("Enter");
}

/** What the conversation shows, once it is at rest. @param {Page} page */
async function shown(page) {
  await idle(page);
  return page.locator("#log :is(p, summary, strong, dd, button)").allTextContents();
}

test("the chat example", async (t) => {
  /** @param {string} file @param {Record<string, string>} env */
  function launch(file, env) {
    const path = fileURLToPath(new URL(`../../examples/chat/${file}`, import.meta.url));
    const child = spawn(process.execPath, [path], { env: { HOUSTON_URL: url, ...env }, stdio: ["ignore", "pipe", "ignore"] });
    const stop = async () => void (child.kill("SIGKILL") && (await once(child, "exit")));
    t.after(stop);
    return { lines: createInterface(child.stdout), stop };
  }
  const agent = await newAgent("Chat", "--worker", "chat", "--concurrency", "16");
  const { token } = await cli("worker", "token", "--pool", "chat");
  /** @type {string[]} */
  const refunds = [];
  /** @param {string} secondsPerWord */
  function work(secondsPerWord) {
    const worker = launch("worker.js", { HOUSTON_WORKER_TOKEN: token, SECONDS_PER_WORD: secondsPerWord });
    worker.lines.on("line", (line) => line.startsWith("Refunded") && refunds.push(line));
    return worker;
  }
  const backend = launch("server.js", { HOUSTON_API_KEY: operator.apiKey, PORT: "0", TOKEN_SECONDS: "3" });
  const site = String(await once(backend.lines, "line")).replace("The chat is at ", "");
  await kill();
  await restart({ cors: { origins: [site] } });

  const page = await visit(t, { token: "", site });
  /** @type {Promise<string>[]} */
  const served = [];
  const tokens = new Set();
  page.on("response", (response) => response.url().startsWith(site) && served.push(response.text().catch(() => "")));
  page.on("request", (request) => tokens.add(request.headers().authorization));
  await page.goto(site);

  /** @param {string} name */
  async function look(name) {
    await page.evaluate(axe.source);
    for (const [look, width, colorScheme] of /** @type {const} */ ([["phone", 375, "dark"], ["light", 1100, "light"]])) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 680 });
      if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/chat-${name}-${look}.png` });
      assert.ok(await page.evaluate(() => [...document.querySelectorAll("html, main")].every((box) => box.scrollWidth <= innerWidth)));
      /** @type {axe.AxeResults} */
      const { violations } = await page.evaluate(`axe.run({ runOnly: ["wcag2a", "wcag2aa"], resultTypes: ["violations"] })`);
      assert.deepEqual(violations.map(({ id, nodes }) => `${id} at ${nodes[0].target}`), []);
    }
  }

  await t.test("says that it waits for a worker, and can be stopped", async () => {
    await idle(page);
    await look("welcome");
    await button(page, "What can you do?").click();
    await page.getByText("Waiting for a worker…").waitFor();
    await button(page, "Stop").click();
    assert.deepEqual(await shown(page), ["What can you do?", "Stopped"]);
  });

  await t.test("loses and doubles no word when the server or the worker is killed in a reply", async () => {
    const worker = work("0.2");
    await button(page, "New chat").click();
    await send(page, "Hello");
    await page.locator(".text").waitFor();
    await kill();
    await page.getByText("Reconnecting…").waitFor();
    assert.notEqual(await page.locator(".text").textContent(), help);
    await restart();
    assert.deepEqual(await shown(page), ["Hello", help]);

    await send(page, "Again");
    await page.locator(".text").nth(1).waitFor();
    await worker.stop();
    await page.reload();
    await page.locator(".text").nth(1).waitFor();
    assert.notEqual(await page.locator(".text").nth(1).textContent(), help);
    await page.getByText("Waiting for a worker…").waitFor();
    work("0");
    assert.deepEqual(await shown(page), ["Hello", help, "Again", help]);
  });

  await t.test("asks, runs steps, is declined and approved, and shows it all again after a reload", async () => {
    await button(page, "New chat").click();
    await button(page, "I would like a refund").click();
    await page.getByPlaceholder("Write your answer").waitFor();
    await send(page, "1042");
    const asked = ["Look up the order", found, "Refund?", "1042", "42"];
    const opening = ["I would like a refund", "What is the order's number?", "1042", ...asked];
    assert.deepEqual(await shown(page), [...opening, "Approve", "Decline"]);
    await look("approval");
    await button(page, "Decline").click();
    await send(page, "Refund 1042");
    await idle(page);
    assert.deepEqual(refunds, []);
    await page.reload();
    await idle(page);
    await button(page, "Approve").click();
    const declined = ["Declined", "All right, I have not refunded it."];
    const whole = [...opening, ...declined, "Refund 1042", ...asked, "Approved", "Send the refund", "Done. $42 is on its way back to you."];
    assert.deepEqual(await shown(page), whole);
    await page.reload();
    assert.deepEqual(await shown(page), whole);
    assert.equal(await page.locator(".step.done").count(), 3);
    assert.deepEqual(refunds, ["Refunded $42 for order 1042"]);
  });

  await t.test("keeps users' text as text, and says in words what went wrong", async () => {
    const markup = `<img src=x onerror=alert()> order ${"W".repeat(90)}`;
    await button(page, "New chat").click();
    await send(page, markup);
    await send(page, "<b>none</b>");
    const [said, , answer, error] = await shown(page);
    assert.deepEqual([said, answer], [markup, "<b>none</b>"]);
    assert.match(error, /^That did not work: an order.s number is made of digits/);
    await look("error");
  });

  await t.test("shows another user nothing of it", async (t) => {
    const other = await visit(t, { token: "", site });
    await other.goto(site);
    assert.deepEqual(await shown(other), []);
    const missions = `${url}${agent.path}/missions`;
    const as = async (/** @type {Page} */ user) => ({
      headers: { Authorization: `Bearer ${await (await user.request.post(`${site}/token`)).text()}` },
    });
    const [{ id }] = (await (await fetch(missions, await as(page))).json()).missions;
    for (const path of ["", "/events", "/messages"]) assert.equal((await fetch(`${missions}/${id}${path}`, await as(other))).status, 404);
    const foreign = await fetch(`${site}/token`, { method: "POST", headers: { "Sec-Fetch-Site": "cross-site" } });
    assert.deepEqual([foreign.status, foreign.headers.get("Set-Cookie")], [403, null]);
  });

  await t.test("renews its token, never has the API key, and keeps a message that it could not send", async () => {
    assert.ok([...tokens].filter(Boolean).length > 4, "four loads of the page make only four tokens");
    for (const text of [...(await Promise.all(served)), ...tokens]) assert.ok(!text?.includes(operator.apiKey));
    const headers = { Authorization: [...tokens].filter(Boolean).at(-1) };
    await backend.stop();
    while ((await fetch(`${url}${agent.path}/missions`, { headers })).ok) await page.waitForTimeout(200);
    await send(page, "Anyone?");
    await page.getByText("This site could not sign you in.").waitFor();
    assert.equal(await page.getByLabel("Message").inputValue(), "Anyone?");
  });
});
