// What becomes of a charge when its worker is killed at each point. It needs no server.
import { OutcomeUnknown, type Turn } from "houston";
import { crashEverywhere } from "houston/testing";

async function shop(turn: Turn) {
  try {
    return await turn.step("charge", () => "Charged");
  } catch (error) {
    if (error instanceof OutcomeUnknown) return "Ask the bank";
    throw error;
  }
}

for (const { crash, runs, result } of await crashEverywhere(shop)) {
  console.log(`${crash?.point ?? "no crash"}: ran ${runs.charge ?? 0}, ${result}`);
}
