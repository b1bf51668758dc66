import { toBase64, toBytes, toHex } from "./bytes.js";
import { WebhookError } from "./errors.js";
import type { Content, Mission } from "./types.js";

/** A delivery may arrive more than once. Its mission's `id` and `turn` identify it. */
export interface WebhookEvent {
  event: "mission.completed" | "mission.failed" | "mission.canceled";
  mission: Mission;
}

export type WebhookHeaders = Pick<Headers, "get"> | Record<string, string | string[] | undefined>;

/** That of the Standard Webhooks libraries. */
const toleranceSeconds = 300;

/**
 * Checks a delivery against the mission's secret, and decodes it, or throws `WebhookError`. The body must be as it
 * arrived, unparsed. With a secret that is `whsec_` and base64, it must also have been signed within five minutes of now.
 */
export async function verifyWebhook(secret: string, headers: WebhookHeaders, body: Content): Promise<WebhookEvent> {
  if (!secret) throw new TypeError("a webhook cannot be verified with an empty secret");
  const bytes = await toBytes(body).catch(() => {
    throw new TypeError("give verifyWebhook the body as it arrived, and not parsed");
  });
  check(headers, "x-houston-signature", `sha256=${toHex(await hmac(await toBytes(secret), bytes))}`);

  const [, encoded = ""] = /^whsec_([A-Za-z0-9+/]+)=*$/.exec(secret.replace(/[\r\n]/g, "")) ?? [];
  if (encoded !== "" && encoded.length % 4 !== 1) {
    const key = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
    const timestamp = header(headers, "webhook-timestamp");
    const signed = await toBytes(new Blob([`${header(headers, "webhook-id")}.${timestamp}.`, bytes]));
    check(headers, "webhook-signature", `v1,${toBase64(await hmac(key, signed))}`);
    if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= toleranceSeconds)) {
      throw new WebhookError("the webhook was not signed within five minutes of now: it is a replay, or a clock is wrong");
    }
  }
  return JSON.parse(new TextDecoder().decode(bytes)) as WebhookEvent;
}

function check(headers: WebhookHeaders, name: string, wanted: string): void {
  const given = header(headers, name);
  if (given === "") throw new WebhookError(`the webhook has no ${name} header, as when its mission was started without this secret`);
  if (!given.split(" ").some((signature) => sameInConstantTime(signature, wanted))) {
    throw new WebhookError(`the webhook's ${name} does not match: check the secret, and pass the body as it arrived`);
  }
}

function header(headers: WebhookHeaders, name: string): string {
  if (typeof headers.get === "function") return headers.get(name) ?? "";
  const found = Object.entries(headers as Record<string, string | string[]>).find(([key]) => key.toLowerCase() === name)?.[1];
  return [found ?? []].flat().join(" ");
}

function sameInConstantTime(given: string, wanted: string): boolean {
  let difference = given.length ^ wanted.length;
  for (let index = 0; index < wanted.length; index++) difference |= given.charCodeAt(index) ^ wanted.charCodeAt(index);
  return difference === 0;
}

async function hmac(secret: Uint8Array<ArrayBuffer>, message: Uint8Array<ArrayBuffer>): Promise<Uint8Array> {
  const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return new Uint8Array(await crypto.subtle.sign("HMAC", key, message));
}
