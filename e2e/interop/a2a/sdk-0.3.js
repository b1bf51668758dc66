import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "a2a-sdk-0.3/client";
import { fetchImpl, run, url } from "./scenario.js";

const factory = new ClientFactory({
  cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
  transports: [new JsonRpcTransportFactory({ fetchImpl })],
});

await run(await factory.createFromUrl(url), {
  say: (text, more) => ({
    message: { kind: "message", messageId: crypto.randomUUID(), role: "user", parts: [{ kind: "text", text }], ...more },
  }),
  after: (task) => ({ taskId: task.id }),
  noWait: { blocking: false },
  text: (part) => part.text,
  unwrap: (event) => event,
  completed: "completed",
  canceled: "canceled",
});
