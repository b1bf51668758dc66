import { Client as PortableClient, type ClientOptions } from "../client/index.js";
import { mustBeClientOptions } from "../client/transport.js";
import { proxiedFetch } from "./http.js";

/** Calls houston's REST API. It honours `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`. */
export class Client extends PortableClient {
  constructor(options: ClientOptions = {}) {
    super({ ...mustBeClientOptions(options), fetch: options.fetch ?? proxiedFetch });
  }
}
