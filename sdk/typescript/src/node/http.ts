// HTTP through the proxy that the environment names, which fetch ignores on Node.js 20.
import http from "node:http";
import https from "node:https";
import { isIP } from "node:net";
import { type Duplex, Readable } from "node:stream";
import tls from "node:tls";
import type { Fetch } from "../client/index.js";
import { hostOf, portOf, proxyFor } from "./proxy.js";

// The timeout closes only idle connections, before a server or a balancer is likely to.
const pooling = { keepAlive: true, timeout: 4000 };
const tunnelTimeoutMs = 10_000;
const agents = new Map<string, http.Agent>();

interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body?: string | Uint8Array | undefined;
  signal: AbortSignal;
}

export function request(url: URL, { method, headers, body, signal }: Outgoing): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    const options = route(url, {
      ...headers,
      Host: url.host,
      ...(body !== undefined && { "Content-Length": String(Buffer.byteLength(body)) }),
    });
    (options.protocol === "https:" ? https : http)
      .request({ ...options, method, signal }, resolve)
      .on("error", reject)
      .end(typeof body === "string" ? Buffer.from(body) : body); // With a string, Node would encode the headers as UTF-8 too.
  });
}

export const proxiedFetch: Fetch = async (url, init) => {
  const response = await request(new URL(url), init);
  const status = response.statusCode ?? 0;
  const headers = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
  if (![204, 205, 304].includes(status)) return new Response(Readable.toWeb(response) as ReadableStream, { status, headers });
  response.resume();
  return new Response(null, { status, headers });
};

function route(url: URL, headers: Record<string, string>): https.RequestOptions {
  const proxy = proxyFor(url);
  const path = url.pathname + url.search;
  if (!proxy) return { ...endpoint(url), path, headers, agent: pool(url) };
  if (url.protocol === "https:") return { ...endpoint(url), path, headers, agent: pool(url, proxy) };
  return { ...endpoint(proxy), path: url.origin + path, headers: { ...headers, ...credentials(proxy) }, agent: pool(proxy) };
}

function endpoint(url: URL): https.RequestOptions {
  const host = hostOf(url);
  // Node would take the name to verify from the Host header, which to a proxy is another's.
  return { protocol: url.protocol, host, port: portOf(url), servername: isIP(host) ? "" : host };
}

function credentials({ username, password }: URL): Record<string, string> {
  if (username === "") return {};
  return { "Proxy-Authorization": `Basic ${Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64")}` };
}

function pool(url: URL, through?: URL): http.Agent {
  const key = through?.href ?? url.protocol;
  const agent = agents.get(key) ?? (through ? new Tunnels(through) : new (url.protocol === "https:" ? https : http).Agent(pooling));
  agents.set(key, agent);
  return agent;
}

/** Keeps TLS connections that go through a proxy by CONNECT. */
class Tunnels extends https.Agent {
  constructor(private readonly proxy: URL) {
    super(pooling);
  }

  override createConnection(options: https.RequestOptions, connected: (error: Error | null, socket: Duplex) => void): undefined {
    const host = options.host ?? "";
    const target = `${isIP(host) === 6 ? `[${host}]` : host}:${String(options.port)}`;
    const failed = connected as (error: Error) => void;
    const headers = { Host: target, ...credentials(this.proxy) };
    const signal = AbortSignal.timeout(tunnelTimeoutMs);
    (this.proxy.protocol === "https:" ? https : http)
      .request({ ...endpoint(this.proxy), method: "CONNECT", path: target, headers, agent: false, signal })
      .on("connect", ({ statusCode = 0 }, socket) => {
        if (statusCode === 200) {
          connected(null, tls.connect({ socket, host, servername: options.servername }));
        } else {
          socket.destroy();
          failed(new Error(`the proxy ${this.proxy.host} answered ${statusCode} to CONNECT ${target}`));
        }
      })
      .on("error", failed)
      .end();
  }
}
