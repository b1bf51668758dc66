// Each way to suspend a turn, answered by a script. It needs no server.
import { SignalTimeout, type Turn } from "houston";
import { runAgent } from "houston/testing";

async function invoices(turn: Turn) {
  const customer = await turn.ask("Who is it for?");
  const invoice = await turn.delegate("Writer", `An invoice for ${customer}`);
  if (!(await turn.approve("send", { invoice }))) return "Not sent";
  await turn.sleep({ days: 1 });
  try {
    const { amount } = await turn.waitForSignal<{ amount: number }>("paid", { timeout: { days: 30 } });
    return `${customer} paid ${amount}`;
  } catch (error) {
    if (error instanceof SignalTimeout) return `${customer} is late`;
    throw error;
  }
}

const script = { answers: ["Ada"], delegates: { Writer: "120, please" }, approvals: true };
console.log((await runAgent(invoices, { ...script, signals: { paid: [{ amount: 120 }] } })).result);
console.log((await runAgent(invoices, script)).result);
