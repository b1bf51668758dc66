export const defaultUrl = "http://127.0.0.1:8080";

/** An environment variable, where there is an environment. */
export function variable(name: string): string | undefined {
  return (globalThis as { process?: { env?: Record<string, string | undefined> } }).process?.env?.[name]?.trim() || undefined;
}

export function baseUrl(given: string): string {
  const url = given.trim().replace(/\/+$/, "");
  if (!/^https?:\/\/[^/?#\s]+[^?#\s]*$/i.test(url) || !URL.canParse(url))
    throw new TypeError(`houston's URL must be like ${defaultUrl}, not "${url}"`);
  return url;
}

/** A key or a token, without the line ending that a file or a clipboard adds. */
export function credential(given: string): string {
  const token = given.trim();
  if (!/^[!-~]*$/.test(token))
    throw new TypeError("a key or a token has no spaces or special characters: give only the one that begins with hs");
  return token;
}
