// The thread that keeps a pool's leases, whatever the user's code does to the main one.
// It polls too, since a lease that arrived while the main thread was blocked would be in no heartbeat.
import { parentPort, workerData } from "node:worker_threads";
import type { Assignment } from "../engine/protocol.js";
import { Gateways, Refused, toWire } from "./gateways.js";

export interface ThreadSetup {
  urls: string[];
  token: string;
  identity: { pool: string; workerId: string; name: string; sdk: string; capacity: number };
}

/** Each `poll` is answered by one `assignments`, which is empty if `stopPolling` cut it short. */
export type ToThread = { poll: number } | { stopPolling: true } | { done: string };

export type FromThread =
  | { assignments: Assignment[] }
  | { gone: string[] }
  | { refused: { status: number; message: string } }
  | { reached: string }
  | { unreachable: string };

const { urls, token, identity } = workerData as ThreadSetup;
const gateways = new Gateways(urls, token);
const leases = new Set<string>();
const polling = new AbortController();
let reachable: boolean | undefined;

function tell(message: FromThread): void {
  parentPort?.postMessage(message);
}

function tellRefusal({ status, message }: Refused): void {
  tell({ refused: { status, message } });
}

async function beat(): Promise<void> {
  const { url } = gateways;
  try {
    const { gone = [] } = await gateways.send<{ gone?: string[] }>("Heartbeat", toWire({ ...identity, leases: [...leases] }), 2000);
    if (gone.length > 0) tell({ gone });
    if (reachable !== true) tell({ reached: url });
    reachable = true;
  } catch (error) {
    const { message, code = "" } = error as NodeJS.ErrnoException;
    if (error instanceof Refused) tellRefusal(error);
    else if (reachable !== false) tell({ unreachable: `${url}: ${message || code}` });
    reachable = false;
  }
}

async function poll(room: number): Promise<void> {
  let assignments: Assignment[] = [];
  try {
    const body = toWire({ pool: identity.pool, workerId: identity.workerId, room });
    ({ assignments = [] } = await gateways.insist<{ assignments?: Assignment[] }>("Poll", body, 30_000, polling.signal));
  } catch (error) {
    if (error instanceof Refused) tellRefusal(error);
  }
  for (const { lease } of assignments) leases.add(lease);
  tell({ assignments });
}

parentPort?.on("message", (message: ToThread) => {
  if ("poll" in message) void poll(message.poll);
  else if ("done" in message) leases.delete(message.done);
  else polling.abort();
});
void gateways.attend(identity.pool, identity.workerId);
void beat();
setInterval(() => void beat(), 1000);
