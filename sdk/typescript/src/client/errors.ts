import type { ErrorBody, ErrorCode } from "./types.js";

/** The server refused a request. Nothing was stored, unless the status is 502. */
export class ApiError extends Error {
  override name = "ApiError";
  readonly code: ErrorCode | undefined;

  constructor(
    readonly status: number,
    readonly body: ErrorBody,
    /** Seconds after which the same request may succeed. */
    readonly retryAfter?: number,
  ) {
    super(body.detail ? `${body.error}: ${body.detail}` : body.error);
    this.code = body.code;
  }
}

/** No answer came, so the request may or may not have been stored. */
export class ConnectionError extends Error {
  override name = "ConnectionError";
}

/** A request is not a delivery that was signed with the secret. */
export class WebhookError extends Error {
  override name = "WebhookError";
}
