// Steps that run at once, one that is tried again, and an error that is caught by its class. It needs no server.
import type { Turn } from "houston";
import { runAgent } from "houston/testing";

class SoldOut extends Error {}

function quote(airline: string): number {
  if (airline === "Zephyr") throw new SoldOut("no seats");
  return airline.length * 50;
}

async function trips(turn: Turn) {
  const quotes = await Promise.all(
    ["Albatross", "Kite", "Zephyr"].map(async (airline) => {
      try {
        return await turn.step("quote", quote, { args: [airline], idempotent: true, errors: [SoldOut] });
      } catch (error) {
        if (error instanceof SoldOut) return Infinity;
        throw error;
      }
    }),
  );
  const price = Math.min(...quotes);
  const book = ({ key, attempt }: { key: string; attempt: number }) => {
    if (attempt < 3) throw new Error("the airline is busy");
    return { idempotencyKey: key, attempt };
  };
  const booking = await turn.step("book", book, { idempotent: true, retries: 5, timeout: 30 });
  return `Booked for ${price} at attempt ${booking.attempt}`;
}

console.log((await runAgent(trips)).result);
