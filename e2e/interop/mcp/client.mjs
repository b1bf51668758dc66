// Drives houston with the TypeScript SDK: node client.mjs URL, with the key in HOUSTON_API_KEY.
// It needs an agent named Shout, and one named Hang that runs until it is canceled.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const client = new Client({ name: "interop", version: "1" });
client.onerror = (error) => assert.fail(error);
const headers = { Authorization: `Bearer ${process.env.HOUSTON_API_KEY}` };
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2]), { requestInit: { headers } }));

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, result.content[0].text);
  assert.deepEqual(result.content.map((block) => JSON.parse(block.text)), [result.structuredContent]);
  return result.structuredContent;
}

const { tools } = await client.listTools();
assert.deepEqual(tools.map((tool) => tool.name).sort(), ["cancel_mission", "get_mission", "list_agents", "start_mission"]);
const { agents } = await call("list_agents");
const slug = (name) => agents.find((agent) => agent.name === name).agentSlug;

let mission = await call("start_mission", { agent: slug("Shout"), input: "hello" });
assert.equal(mission.status, "running");
while (mission.status === "running") {
  await setTimeout(20);
  mission = await call("get_mission", { missionId: mission.id });
}
assert.equal(mission.result, "HELLO");

const work = { agent: slug("Hang"), input: "wait" };
mission = await call("start_mission", work);
const busy = await client.callTool({ name: "start_mission", arguments: work });
assert.equal(busy.isError, true);
assert.match(busy.content[0].text, /the agent is busy with another turn/);
assert.equal((await call("cancel_mission", { missionId: mission.id })).status, "canceled");

await assert.rejects(client.callTool({ name: "no_such_tool" }), { code: -32602 });
console.log(`canceled ${mission.id}`);
