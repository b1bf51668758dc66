// Streams a mission with a scoped token, as a page would. It needs houston serve, and HOUSTON_API_KEY.
import { Client } from "houston";

const server = new Client();
const [echo] = await server.agents();
if (!echo) throw new Error("there is no agent");

const page = new Client({ token: async () => (await server.mintToken(echo, { scope: "user-1842" })).token });
const mission = await page.start(echo.id, "Hello", { whenBusy: "queue" });
for await (const frame of page.events(mission)) {
  if (frame.type === "text") process.stdout.write(frame.data);
  if (frame.type === "done") console.log(` (${frame.mission.status})`);
}
