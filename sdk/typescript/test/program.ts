// A user's worker, which worker.test.ts runs in several ways.
import { execSync } from "node:child_process";
import { isMainThread } from "node:worker_threads";
import { Worker } from "houston";

if (!isMainThread) throw new Error("the program was loaded into the heartbeat's thread");

const worker = new Worker().agent(process.env.POOL ?? "", async (turn) => {
  const [verb, gate] = turn.input.split(" ");
  if (verb === "block") {
    await turn.step("block", () => {
      console.log("blocking");
      execSync(`while [ ! -e "${gate}" ] && kill -0 ${process.pid}; do sleep 0.05; done`, { stdio: "ignore" });
    });
  }
  if (verb === "large") await turn.step("large", () => "x".repeat(100_000));
  if (verb === "stray") {
    void (async () => turn.step("fails", () => Promise.reject(new Error("nobody awaits this"))))();
    await turn.step("after", () => 1).then(() => turn.step("later", () => 2));
  }
  return `${verb} done`;
});
process.on("SIGUSR2", () => void Promise.reject(new Error("outside any turn")));
void worker.run();
