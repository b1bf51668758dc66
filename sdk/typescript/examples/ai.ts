// A worker for an agent on the Vercel AI SDK. It needs houston serve, and HOUSTON_WORKER_TOKEN for the pool "support".
// Set MODEL to a model of Vercel's AI Gateway, with AI_GATEWAY_API_KEY. Without it, a stand-in refunds order 17.
import { tool, ToolLoopAgent } from "ai";
import { currentStep, Worker } from "houston";
import { durable, messagesOf } from "houston/ai";
import { z } from "zod";
import { standIn } from "./ai-stand-in.js";

const agent = new ToolLoopAgent({
  model: process.env.MODEL ?? standIn,
  instructions: "You help a shop's customers. Look an order up before you refund it.",
  tools: {
    findOrder: tool({
      description: "Looks an order up",
      inputSchema: z.object({ order: z.number() }),
      execute: ({ order }) => ({ order, total: 120 }),
    }),
    refund: tool({
      description: "Refunds an order",
      inputSchema: z.object({ order: z.number(), amount: z.number() }),
      execute: ({ amount }) => {
        console.log(`Refunding ${amount}, with the idempotency key ${currentStep()?.key}`);
        return `Refunded ${amount}.`;
      },
    }),
  },
  toolApproval: { refund: "user-approval" },
});

const support = durable(agent, { tools: { findOrder: { idempotent: true } } });

await new Worker().agent("support", async (turn) => (await support.generate({ messages: await messagesOf(turn) })).text).run();
