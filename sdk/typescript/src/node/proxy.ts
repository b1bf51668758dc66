import { BlockList, isIP } from "node:net";

/** The proxy that the environment names for a URL, if any. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  const variable = (name: string) => (env[name.toLowerCase()] || env[name] || "").trim();
  const name = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const given = variable(name);
  const exceptions = variable("NO_PROXY").toLowerCase();
  if (given === "" || exceptions.split(/[\s,;]+/).some((pattern) => matches(url, pattern))) return undefined;
  const address = given.includes("://") ? given : `http://${given}`;
  if (!URL.canParse(address) || !/^https?:/i.test(address)) {
    throw Object.assign(new TypeError(`${name} must be an http or https URL`), { code: "ERR_INVALID_URL" });
  }
  const proxy = new URL(address);
  // A proxy on another machine would reach its own loopback.
  return isLoopback(url) && !isLoopback(proxy) ? undefined : proxy;
}

export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

export function portOf(url: URL): string {
  return url.port || (url.protocol === "https:" ? "443" : "80");
}

function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|::1)$/.test(hostOf(url));
}

function matches(url: URL, pattern: string): boolean {
  const host = hostOf(url);
  const [network = "", bits] = pattern.split("/");
  if (bits !== undefined) return inNetwork(host, network, Number(bits));
  if (pattern === "*" || pattern === host) return true;
  const [, name = "", port] = /^(?:\*?\.)?(.*?)(?::(\d+))?$/.exec(pattern) ?? [];
  return name !== "" && (port === undefined || port === portOf(url)) && `.${url.hostname}`.endsWith(`.${name}`);
}

function inNetwork(host: string, network: string, bits: number): boolean {
  const family = isIP(host) === 6 ? "ipv6" : "ipv4";
  if (!isIP(host) || isIP(host) !== isIP(network) || !Number.isInteger(bits) || bits < 0 || bits > (family === "ipv6" ? 128 : 32))
    return false;
  const list = new BlockList();
  list.addSubnet(network, bits, family);
  return list.check(host, family);
}
