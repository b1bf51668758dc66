// What both versions of the SDK must do. TestInteropA2A runs it, with a scripted model behind the agent.
import assert from "node:assert/strict";

export const url = process.env.AGENT_URL + "/";

export function fetchImpl(resource, init) {
  const headers = new Headers(init?.headers);
  headers.set("Authorization", `Bearer ${process.env.HOUSTON_API_KEY}`);
  headers.set("x-houston-org", process.env.HOUSTON_ORG);
  return fetch(resource, { ...init, headers });
}

// sdk hides what the versions spell differently.
export async function run(client, sdk) {
  const textOf = (artifact) => artifact.parts.map(sdk.text).join("");
  async function fold(stream, onText) {
    const seen = { text: "" };
    for await (const event of stream) {
      const { artifact, append, taskId, status } = sdk.unwrap(event);
      if (artifact) {
        seen.text = (append ? seen.text : "") + textOf(artifact);
        await onText?.(seen.text);
      } else if (taskId) {
        Object.assign(seen, { id: taskId, state: status.state });
      }
    }
    return seen;
  }

  assert.equal((await client.getAgentCard()).name, "Scribe");

  const task = await client.sendMessage(sdk.say("hello"));
  assert.equal(task.status.state, sdk.completed);
  assert.equal(textOf(task.artifacts[0]), "You said hello");

  const next = await fold(client.sendMessageStream(sdk.say("recall", sdk.after(task))));
  assert.deepEqual([next.text, next.state], ["I remember", sdk.completed]);
  assert.equal(textOf((await client.getTask({ id: next.id })).artifacts[0]), next.text);

  const { id } = await client.sendMessage({ ...sdk.say("hold on"), configuration: sdk.noWait });
  const busy = /the agent is busy with another turn/;
  await assert.rejects(client.sendMessage(sdk.say("more")), busy);
  await assert.rejects(fold(client.sendMessageStream(sdk.say("more"))), busy);

  const held = await fold(client.resubscribeTask({ id }), async (text) => {
    if (text === "first half, ") {
      assert.equal((await client.cancelTask({ id })).status.state, sdk.canceled);
    }
  });
  assert.deepEqual(held, { id, text: "", state: sdk.canceled });
  await assert.rejects(client.cancelTask({ id }), /TaskNotCancelable/);
  console.log("all passed");
}
