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

/**
 * Sends a form's next request twice, as a person does whose first answer was lost. The page gets the second answer.
 * @param {Page} page
 * @param {string} action the last part of the form's address
 * @param {() => Promise<unknown>} act
 * @param {() => Promise<unknown>} [between]
 * @returns {Promise<number[]>} the statuses of both answers
 */
export async function twice(page, action, act, between) {
  /** @type {Promise<import("playwright-core").Route>} */
  const caught = new Promise((resolve, reject) => page.route(`**/${action}`, resolve, { times: 1 }).then(act).catch(reject));
  const route = await caught;
  const first = await route.fetch();
  await between?.();
  const second = await route.fetch();
  await route.fulfill({ response: second });
  return [first.status(), second.status()];
}
