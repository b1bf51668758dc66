import assert from "node:assert/strict";
import { Role, TaskState } from "a2a-sdk-1";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "a2a-sdk-1/client";
import { fetchImpl, run, url } from "./scenario.js";

const factory = new ClientFactory({
  cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
  transports: [new JsonRpcTransportFactory({ fetchImpl })],
});

// Given the card's own URL, this SDK doubles ".well-known/".
const client = await factory.createFromUrl(url + ".well-known/agent-card.json");
assert.equal((await client.listTasks({ status: TaskState.TASK_STATE_UNSPECIFIED })).totalSize, 0);

await run(await factory.createFromUrl(url), {
  say: (value, more) => ({
    message: { messageId: crypto.randomUUID(), role: Role.ROLE_USER, parts: [{ content: { $case: "text", value } }], ...more },
  }),
  after: (task) => ({ contextId: task.contextId }),
  noWait: { returnImmediately: true },
  text: (part) => part.content.value,
  unwrap: (event) => event.payload.value,
  completed: TaskState.TASK_STATE_COMPLETED,
  canceled: TaskState.TASK_STATE_CANCELED,
});
