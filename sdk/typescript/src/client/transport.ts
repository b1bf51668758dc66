import { ApiError, ConnectionError } from "./errors.js";
import { codeOf, Line, silenceMs } from "./line.js";
import { mustBeOptions } from "./options.js";
import { baseUrl, credential, defaultUrl, variable } from "./settings.js";
import type { ErrorBody } from "./types.js";

/** The part of `fetch` that the client uses. */
export type Fetch = (
  url: string,
  init: { method: string; headers: Record<string, string>; body?: string | Uint8Array<ArrayBuffer>; signal: AbortSignal },
) => Promise<Response>;

export interface ClientOptions {
  /** The default is `HOUSTON_URL`, or else http://127.0.0.1:8080. */
  url?: string | undefined;
  /** An API key or an account token. The default is `HOUSTON_API_KEY`. */
  apiKey?: string | undefined;
  /** A scoped token in place of a key, or a function that gives one. It is called again when its token is refused. */
  token?: string | (() => string | Promise<string>) | undefined;
  /** The id of the organization to act in. The default is `HOUSTON_ORG`, or else your personal one. */
  org?: string | undefined;
  /** For how many seconds a call keeps trying while the server is away or limits its rate. The default is 60. */
  retryFor?: number | undefined;
  /** Is told of fields and parameters that the server ignored. The default warns on the console. */
  onIgnored?: ((names: string[], request: string) => void) | undefined;
  fetch?: Fetch | undefined;
}

export function mustBeClientOptions(options: ClientOptions): ClientOptions {
  return mustBeOptions(options, ["url", "apiKey", "token", "org", "retryFor", "onIgnored", "fetch"], "new Client({ url, apiKey })");
}

export type Query = Record<string, string | number | boolean | Date | readonly string[] | undefined>;

export interface Request {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Query;
  headers?: Record<string, string>;
  json?: unknown;
  body?: Uint8Array<ArrayBuffer>;
  signal?: AbortSignal | undefined;
  /** A repeat could do harm, so it is sent again only if it surely stored nothing. */
  once?: boolean;
  /** It needs no credential. */
  open?: boolean;
  /** How many seconds the server may hold it. */
  held?: number;
}

export interface Reply {
  status: number;
  chunks: AsyncGenerator<Uint8Array>;
}

/** The codes of errors that no wait will mend. */
const misconfigured = /CERT|UNABLE_TO_VERIFY|^EPROTO$|^ERR_INVALID/;

/** Sends requests with the credential, and again where that is safe. */
export class Transport {
  readonly #url: string;
  readonly #org: string | undefined;
  readonly #retryForMs: number;
  readonly #fetch: Fetch;
  readonly #onIgnored: (names: string[], request: string) => void;
  readonly #source: string | (() => string | Promise<string>);
  #token: Promise<string> | undefined;

  constructor(options: ClientOptions) {
    this.#url = baseUrl(options.url ?? variable("HOUSTON_URL")?.split(",")[0] ?? defaultUrl);
    this.#org = options.org ?? variable("HOUSTON_ORG");
    this.#retryForMs = (options.retryFor ?? 60) * 1000;
    this.#fetch = options.fetch ?? ((url, init) => fetch(url, init));
    this.#onIgnored = options.onIgnored ?? ((names, request) => console.warn(`houston ignored ${names.join(", ")} in ${request}`));
    this.#source = options.token ?? options.apiKey ?? variable("HOUSTON_API_KEY") ?? "";
  }

  async json<Value>(request: Request): Promise<Value> {
    const text = new TextDecoder().decode(await this.bytes(request));
    try {
      return JSON.parse(text) as Value;
    } catch (cause) {
      throw new ConnectionError(`${this.#url} did not answer with JSON: is that houston's URL?`, { cause });
    }
  }

  bytes(request: Request): Promise<Uint8Array> {
    return this.#retry(request, ({ chunks }) => gather(chunks));
  }

  /** Gives a reply whose body has yet to be read. Someone may be watching it, so this looks for a restarted gateway more often. */
  open(request: Request): Promise<Reply> {
    return this.#retry(request, (reply) => reply, 500);
  }

  async #retry<Value>(request: Request, read: (reply: Reply) => Value | Promise<Value>, longestPauseMs = 2000): Promise<Value> {
    const body = request.json === undefined ? request.body : JSON.stringify(request.json);
    let deadline;
    let mayRenew = typeof this.#source === "function";
    for (let pauseMs = 100; ; pauseMs = Math.min(pauseMs * 2, longestPauseMs)) {
      const token = request.open ? undefined : (this.#token ??= this.#obtain());
      const secret = await token?.catch((error: unknown) => {
        this.#token = undefined;
        throw error;
      });
      try {
        return await read(await this.#send(request, body, secret));
      } catch (error) {
        request.signal?.throwIfAborted();
        if (error instanceof ApiError && error.status === 401 && mayRenew) {
          mayRenew = false;
          if (this.#token === token) this.#token = undefined;
          continue;
        }
        const asked = error instanceof ApiError ? (error.retryAfter ?? 0) * 1000 : 0;
        const waitMs = Math.max(asked, pauseMs * (0.5 + Math.random() / 2));
        deadline ??= Date.now() + this.#retryForMs;
        if (!mayRepeat(request, error) || Date.now() + waitMs > deadline) throw error;
        await pause(waitMs, request.signal);
      }
    }
  }

  async #obtain(): Promise<string> {
    const token = credential(typeof this.#source === "function" ? await this.#source() : this.#source);
    if (token === "") throw new TypeError("the client has no key: set HOUSTON_API_KEY, or give it apiKey or token");
    return token;
  }

  async #send(request: Request, body: string | Uint8Array<ArrayBuffer> | undefined, secret: string | undefined): Promise<Reply> {
    const { method, path, signal } = request;
    signal?.throwIfAborted();
    const headers = {
      ...(secret !== undefined && { Authorization: `Bearer ${secret}` }),
      ...(this.#org !== undefined && { "X-Houston-Org": this.#org }),
      ...(typeof body === "string" && { "Content-Type": "application/json" }),
      ...request.headers,
    };
    new Headers(headers); // A value that no header can hold is the caller's fault, and must not pass for an outage.
    const line = new Line(this.#url, signal);
    const sending = () => this.#fetch(this.#url + path + queryString(request.query), { method, headers, body, signal: line.signal });
    const response = await line.await(sending, silenceMs + (request.held ?? 0) * 1000 + (body?.length ?? 0) / 50);
    const chunks = line.read(response);
    if (!response.ok) throw await refusal(response, chunks);
    const ignored = response.headers.get("Houston-Ignored");
    if (ignored) this.#onIgnored(ignored.split(/,\s*/).map(unescaped), `${method} ${path}`);
    return { status: response.status, chunks };
  }
}

export function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason as Error);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, ms);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

function mayRepeat({ once }: Request, error: unknown): boolean {
  if (error instanceof ConnectionError) return once ? codeOf(error) === "ECONNREFUSED" : !misconfigured.test(codeOf(error));
  if (!(error instanceof ApiError)) return false;
  return error.code === "rate_limited" || error.code === "pool_unavailable" || (!once && [408, 502, 503, 504].includes(error.status));
}

async function refusal({ status, headers }: Response, chunks: AsyncIterable<Uint8Array>): Promise<ApiError> {
  let body: ErrorBody = { error: `HTTP ${status}` };
  try {
    const parsed = JSON.parse(new TextDecoder().decode(await gather(chunks))) as ErrorBody;
    if (typeof parsed.error === "string") body = parsed;
  } catch {
    // A proxy's error is not JSON.
  }
  const after = headers.get("Retry-After") ?? "";
  const seconds = /^\d+$/.test(after) ? Number(after) : (Date.parse(after) - Date.now()) / 1000;
  return new ApiError(status, body, seconds >= 0 ? seconds : undefined);
}

async function gather(chunks: AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  const all = [];
  for await (const chunk of chunks) all.push(chunk);
  const bytes = new Uint8Array(all.reduce((size, chunk) => size + chunk.length, 0));
  let offset = 0;
  for (const chunk of all) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

function queryString(query: Query = {}): string {
  const parameters = new URLSearchParams();
  for (const [name, given] of Object.entries(query)) {
    for (const value of [given ?? []].flat()) parameters.append(name, value instanceof Date ? value.toISOString() : String(value));
  }
  return String(parameters).replace(/^./, "?$&");
}

// A long name is cut anywhere, even inside an escape.
function unescaped(name: string): string {
  return new URLSearchParams(`name=${name.replaceAll("+", "%2B")}`).get("name") ?? name;
}
