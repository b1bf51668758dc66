// Serves the page, and mints a token for its user. The API key never leaves this process.
import { createHash, randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";
import { Client } from "houston";

const { PORT = "3000", HOUSTON_URL = "http://127.0.0.1:8080", TOKEN_SECONDS = "900" } = process.env;

const houston = new Client({ retryFor: 5 }); // HOUSTON_URL, HOUSTON_API_KEY
const agent = (await houston.agents()).find(({ name }) => name === "Chat")?.id;
if (!agent) throw new Error("houston has no agent named Chat: run houston agent create --name Chat --worker chat");

/**
 * Put your own sign-in here. This one makes each browser a user, by a secret in a cookie.
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 */
function userOf(request, response) {
  const secret = /(?:^|; )chat=([\w-]{36})(?:;|$)/.exec(request.headers.cookie ?? "")?.[1] ?? randomUUID();
  response.setHeader("Set-Cookie", `chat=${secret}; HttpOnly; SameSite=Strict; Max-Age=31536000`);
  // Operators see a scope's name, so it must not be the secret.
  return `visitor-${createHash("sha256").update(secret).digest("hex").slice(0, 32)}`;
}

/** @type {Record<string, string>} */
const types = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript" };
const folders = { "/": new URL("public/", import.meta.url), "/houston/": new URL(".", import.meta.resolve("houston/client")) };
const files = new Map(
  Object.entries(folders).flatMap(([path, folder]) =>
    readdirSync(folder)
      .filter((name) => extname(name) in types)
      .map((name) => [path + name.replace("index.html", ""), { type: types[extname(name)], body: readFileSync(new URL(name, folder)) }]),
  ),
);
files.set("/settings.json", { type: "application/json", body: Buffer.from(JSON.stringify({ url: HOUSTON_URL, agent })) });

const server = createServer(async (request, response) => {
  const file = files.get(request.url?.split("?")[0] ?? "");
  if (file) return response.writeHead(200, { "Content-Type": `${file.type}; charset=utf-8` }).end(file.body);
  if (request.method !== "POST" || request.url !== "/token") return response.writeHead(404).end("Not found");
  // Another site's form comes without the cookie, so a new one would replace it, and the user would lose their chat.
  if (request.headers["sec-fetch-site"] === "cross-site") return response.writeHead(403).end("Only this site's page may ask");
  try {
    const { token } = await houston.mintToken(agent, { scope: userOf(request, response), expiresIn: Number(TOKEN_SECONDS), approve: true });
    response.writeHead(200, { "Content-Type": "text/plain", "Cache-Control": "no-store" }).end(token);
  } catch (error) {
    console.error("No token could be made:", error);
    response.writeHead(502).end("No token could be made");
  }
});
server.listen(Number(PORT), "127.0.0.1", () => {
  console.log(`The chat is at http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`);
});
