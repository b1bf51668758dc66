// What a person does on a page.

/** @typedef {import("playwright-core").Page} Page */

export const press = (/** @type {Page} */ page, /** @type {string} */ name) => page.getByRole("button", { name, exact: true }).click();
export const open = (/** @type {Page} */ page, /** @type {string} */ name) => page.getByRole("link", { name, exact: true }).first().click();
export const see = (/** @type {Page} */ page, /** @type {string} */ selector, /** @type {string} */ hasText) => page.locator(selector, { hasText }).first().waitFor();

/**
 * @param {Page} page
 * @param {string} input
 */
export async function send(page, input) {
  await page.locator("#input").fill(input);
  await page.keyboard.press("Control+Enter");
}
