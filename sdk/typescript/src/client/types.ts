import type { components } from "./schema.js";

type Schemas = components["schemas"];

export type Agent = Schemas["Agent"];
export type Mission = Schemas["Mission"];
export type MissionList = Schemas["MissionList"];
export type Status = Schemas["Status"];
export type Interaction = Schemas["Interaction"];
export type StartRequest = Schemas["StartRequest"];
export type MessageRequest = Schemas["MessageRequest"];
export type Message = Schemas["Message"];
export type MessageList = Schemas["MessageList"];
export type Frame = Schemas["Frame"];
export type EventType = Schemas["EventType"];
export type Upload = Schemas["Upload"];
export type StoredFile = Schemas["File"];
export type Schedule = Schemas["Schedule"];
export type ScheduleRequest = Schemas["ScheduleRequest"];
export type ScheduleChange = Schemas["ScheduleChange"];
export type TokenRequest = Schemas["TokenRequest"];
export type ScopedToken = Schemas["ScopedToken"];
export type Key = Schemas["Key"];
export type NewKey = Schemas["NewKey"];
export type ErrorBody = Schemas["Error"];
export type ErrorCode = NonNullable<ErrorBody["code"]>;

/** An event of the feed. To resume after it, give its `id` as `after`. */
export type FeedEvent = Schemas["Event"] & { id: string };

/** An agent, its id or its name. */
export type AgentRef = string | Pick<Agent, "id">;

/** A mission, or the two fields that you kept of it. */
export type MissionRef = Pick<Mission, "id" | "agentSlug">;

export type Content = string | Uint8Array | ArrayBuffer | Blob;

export interface CallOptions {
  signal?: AbortSignal | undefined;
}

export interface KeyedOptions extends CallOptions {
  /** The default is a new one for each call, which covers that call's retries. */
  idempotencyKey?: string | undefined;
}

/** A file to attach: a `File` or a `Blob`, some content with a name, or what the REST API takes. */
export type AttachmentInput = Blob | { content: Content; name?: string; mediaType?: string } | Schemas["Attachments"][number];

type Friendly<Request> = Omit<Request, "input" | "attachments" | "startAt"> &
  KeyedOptions & { attachments?: readonly AttachmentInput[]; startAt?: Date | string };

export type StartOptions = Friendly<StartRequest>;
export type SendOptions = Friendly<MessageRequest>;

/** A mission must fit all that are given. */
export interface Filters {
  agent?: AgentRef | readonly AgentRef[];
  /** `waiting` selects the missions that have a `pendingInteraction`. */
  status?: Status | "waiting" | readonly (Status | "waiting")[];
  scope?: string;
  metadata?: Record<string, string | number | boolean>;
  createdAfter?: Date | string;
  createdBefore?: Date | string;
  scheduleId?: string;
  /** The id of the mission that delegated them. */
  parent?: string;
  /** Words that the title must all have. */
  q?: string;
}

export interface PageOptions extends CallOptions {
  /** How many a page has. The default is 50, and the most is 200. */
  limit?: number;
  /** The `nextCursor` of the page before. */
  cursor?: string | undefined;
}
