import { toBytes } from "./bytes.js";
import { mustBeOptions } from "./options.js";
import { type Agents, keyedPost, missionPath, segment } from "./routes.js";
import type { Transport } from "./transport.js";
import type {
  AgentRef,
  CallOptions,
  Content,
  Key,
  KeyedOptions,
  MissionRef,
  NewKey,
  Schedule,
  ScheduleChange,
  ScheduleRequest,
  StoredFile,
} from "./types.js";

type ScheduleRef = Pick<Schedule, "id" | "agentSlug">;

/** Starts missions by the clock. */
export class Schedules {
  /** @internal */
  constructor(
    private readonly transport: Transport,
    private readonly agents: Agents,
  ) {}

  async create(agent: AgentRef, schedule: ScheduleRequest, options: KeyedOptions = {}): Promise<Schedule> {
    return this.transport.json(keyedPost(`${await this.agents.path(agent, options.signal)}/schedules`, schedule, options));
  }

  async list(agent: AgentRef, { signal }: CallOptions = {}): Promise<Schedule[]> {
    const path = `${await this.agents.path(agent, signal)}/schedules`;
    return (await this.transport.json<{ schedules: Schedule[] }>({ method: "GET", path, signal })).schedules;
  }

  /** With `after`, its `next` has the times that follow that one. */
  async get(schedule: ScheduleRef, { after, signal }: CallOptions & { after?: Date | string } = {}): Promise<Schedule> {
    return this.transport.json({ method: "GET", path: schedulePath(schedule), query: { after }, signal });
  }

  /** Changes the fields that are given, such as `paused`. */
  async change(schedule: ScheduleRef, change: ScheduleChange, { signal }: CallOptions = {}): Promise<Schedule> {
    return this.transport.json({ method: "PATCH", path: schedulePath(schedule), json: change, signal });
  }

  async delete(schedule: ScheduleRef, { signal }: CallOptions = {}): Promise<void> {
    await this.transport.bytes({ method: "DELETE", path: schedulePath(schedule), signal, once: true });
  }
}

function schedulePath({ agentSlug, id }: ScheduleRef): string {
  return `/v1/agents/${segment(agentSlug)}/schedules/${segment(id)}`;
}

/** Selects a scope's files in place of the agent's own: by the scope's name, or by the id of one of its missions. */
export interface FileOptions extends CallOptions {
  scope?: string;
  mission?: string;
}

/** An agent's files. All but `ofMission` need an account token. */
export class AgentFiles {
  /** @internal */
  constructor(
    private readonly transport: Transport,
    private readonly agents: Agents,
  ) {}

  async list(agent: AgentRef, { signal, ...query }: FileOptions = {}): Promise<StoredFile[]> {
    const path = `${await this.agents.path(agent, signal)}/files`;
    return (await this.transport.json<{ files: StoredFile[] }>({ method: "GET", path, query, signal })).files;
  }

  async read(agent: AgentRef, path: string, { signal, ...query }: FileOptions = {}): Promise<Uint8Array> {
    return this.transport.bytes({ method: "GET", path: await this.#path(agent, path, signal), query, signal });
  }

  /** Reads a file as a mission left it. */
  async ofMission(mission: MissionRef, path: string, { signal }: CallOptions = {}): Promise<Uint8Array> {
    return this.transport.bytes({ method: "GET", path: `${missionPath(mission)}/files/${segment(path)}`, signal });
  }

  async write(agent: AgentRef, path: string, content: Content, options: CallOptions = {}): Promise<StoredFile> {
    const { signal } = mustBeOptions(options, ["signal"], "client.files.write(agent, path, content), for the agent's own files only");
    return this.transport.json({ method: "PUT", path: await this.#path(agent, path, signal), body: await toBytes(content), signal });
  }

  async delete(agent: AgentRef, path: string, options: CallOptions = {}): Promise<void> {
    const { signal } = mustBeOptions(options, ["signal"], "client.files.delete(agent, path), for the agent's own files only");
    await this.transport.bytes({ method: "DELETE", path: await this.#path(agent, path, signal), signal, once: true });
  }

  async #path(agent: AgentRef, path: string, signal: AbortSignal | undefined): Promise<string> {
    return `${await this.agents.path(agent, signal)}/files/${segment(path)}`;
  }
}

/** Your API keys. These need an account token. */
export class Keys {
  /** @internal */
  constructor(private readonly transport: Transport) {}

  async list({ signal }: CallOptions = {}): Promise<Key[]> {
    return (await this.transport.json<{ keys: Key[] }>({ method: "GET", path: "/v1/keys", signal })).keys;
  }

  /** The key's secret is shown only now. */
  async create(name: string, { signal }: CallOptions = {}): Promise<NewKey> {
    return this.transport.json({ method: "POST", path: "/v1/keys", json: { name }, signal, once: true });
  }

  async revoke(id: string, { signal }: CallOptions = {}): Promise<void> {
    await this.transport.bytes({ method: "DELETE", path: `/v1/keys/${segment(id)}`, signal, once: true });
  }
}
