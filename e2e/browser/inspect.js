// How a page looks, in light, in dark and on a phone. SCREENSHOTS names a folder for its pictures.
import assert from "node:assert/strict";
import axe from "axe-core";

/** @typedef {import("playwright-core").Page} Page */

/** @type {Record<string, {colorScheme: "light" | "dark", width: number}>} */
const looks = { light: { colorScheme: "light", width: 1280 }, dark: { colorScheme: "dark", width: 1280 }, phone: { colorScheme: "light", width: 390 } };

/** Says of each kind of page that was opened whether one was inspected. @type {Map<string, boolean>} */
const kinds = new Map();
const kindOf = (/** @type {Page} */ page) => new URL(page.url()).pathname.replaceAll(/\/([0-9a-f]{16,}|\d+)(?=\/|$)/g, "/*");

/** @param {Page} page one that has just been loaded */
export function opened(page) {
  if (kindOf(page).startsWith("/console/") && !kinds.has(kindOf(page))) kinds.set(kindOf(page), false);
}

export const uninspected = () => [...kinds.keys()].filter((kind) => !kinds.get(kind));

/** Lists, in the page, the text that is cut off or squeezed, and the controls that are too low for a finger. An excerpt may be cut. */
function cramped() {
  const shown = (/** @type {string} */ selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
  const named = (/** @type {Element} */ one) => `${one.localName} "${(one.ariaLabel ?? one.textContent).trim().slice(0, 30)}"`;
  const cutOff = shown("body :not(.excerpt)").filter((one) => getComputedStyle(one).textOverflow === "ellipsis" && one.scrollWidth > one.clientWidth);
  const squeezed = shown("main *").filter((one) => one.childElementCount === 0 && one.textContent.trim() && one.getBoundingClientRect().width < 30 && one.getBoundingClientRect().height > 70);
  const low = shown("button, .button:not(.skip), select, summary, input:not([type=checkbox], [type=radio]), .tick, :is(.tabs, .filters, .sections) a").filter((one) => one.getBoundingClientRect().height < 44);
  return [...cutOff.map((one) => `${named(one)} is cut off`), ...squeezed.map((one) => `${named(one)} is squeezed`), ...low.map((one) => `${named(one)} is too low for a finger`)];
}

/**
 * Lists what is wrong with the page as it stands, and leaves it so.
 * @param {Page} page
 * @param {string} name
 */
export async function faultsOf(page, name) {
  const size = page.viewportSize();
  /** @type {string[]} */
  const faults = [];
  /** @type {Record<string, string>} */
  const backgrounds = {};
  kinds.set(kindOf(page), true);
  await page.evaluate(axe.source);
  for (const [look, { colorScheme, width }] of Object.entries(looks)) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.setViewportSize({ width, height: 860 });
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${look}.png`, fullPage: true });
    if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) faults.push(`${name}, ${look}: scrolls sideways`);
    if (await page.locator("h1").first().evaluate((title) => title.clientHeight > 120)) faults.push(`${name}, ${look}: the title is squeezed`);
    if (look === "phone") faults.push(...(await page.evaluate(cramped)).map((fault) => `${name}, ${look}: ${fault}`));
    backgrounds[look] = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    // The dark look differs only in its colors.
    const runOnly = look === "dark" ? ["color-contrast"] : ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
    /** @type {axe.AxeResults} */
    const { violations } = await page.evaluate(`axe.run(${JSON.stringify({ runOnly, resultTypes: ["violations"] })})`);
    faults.push(...violations.map(({ id, nodes }) => `${name}, ${look}: ${id} at ${nodes[0].target}`));
  }
  if (backgrounds.dark === backgrounds.light) faults.push(`${name}, dark: has the light background`);
  if (size) await page.setViewportSize(size);
  return faults;
}

/**
 * Fails unless the page fits its window and passes axe's checks of accessibility.
 * @param {Page} page
 * @param {string} name
 */
export async function inspect(page, name) {
  assert.deepEqual(await faultsOf(page, name), []);
}
