// A shop's assistant, which needs no model. It streams its words, runs steps, asks a question, and asks for approval.
import { setTimeout } from "node:timers/promises";
import { OutcomeUnknown, Worker } from "houston";

const secondsPerWord = Number(process.env.SECONDS_PER_WORD ?? 0.06);

/** @param {{order: string}} query */
const findOrder = ({ order }) => ({ order, item: "a blue teapot", total: 42 });

/** @param {{order: string, amount: number}} payment */
function refund({ order, amount }) {
  console.log(`Refunded $${amount} for order ${order}`);
  return "Sent";
}

/**
 * Stands in for a model call. If a crash cuts it short, it runs again, and houston takes its words back.
 * @param {import("houston").Turn} turn
 * @param {string} text
 */
async function say(turn, text) {
  const write = async () => {
    for (const word of text.split(/(?<= )/)) {
      await turn.text(word);
      await setTimeout(secondsPerWord * 1000);
    }
  };
  await turn.step("write", write, { idempotent: true, hidden: true });
  return text;
}

/** @param {string} text */
const numberIn = (text) => /\d{1,12}/.exec(text)?.[0];

/** @param {import("houston").Turn} turn */
async function assist(turn) {
  const wantsRefund = /refund/i.test(turn.input);
  if (!wantsRefund && !/order/i.test(turn.input)) {
    return say(turn, "I can look an order up, or refund it. Reload this page or stop the server while I write, and I will carry on.");
  }
  const order = numberIn(turn.input) ?? numberIn(await turn.ask("What is the order's number?"));
  if (!order) throw new Error("an order's number is made of digits, such as 1042");

  const { item, total } = await turn.step("Look up the order", findOrder, { args: [{ order }], idempotent: true });
  const found = await say(turn, `Order ${order} is ${item}, for $${total}. It was delivered on Monday.`);
  if (!wantsRefund) return found;

  const payment = { order, amount: total };
  if (!(await turn.approve("Refund", payment))) return say(turn, "All right, I have not refunded it.");
  try {
    await turn.step("Send the refund", refund, { args: [payment] });
  } catch (error) {
    if (error instanceof OutcomeUnknown) return say(turn, "I was interrupted, so please check whether the refund has reached you.");
    throw error;
  }
  return say(turn, `Done. $${total} is on its way back to you.`);
}

await new Worker().agent("chat", assist).run();
