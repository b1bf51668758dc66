import { EventEmitter } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { listen } from "./rig.js";

/** A forward proxy that needs a password, and reaches only loopback. It emits each plain request's last path segment, with its body. */
export async function forwardProxy(largestBody = Infinity) {
  const seen = new EventEmitter();
  const tunnels: string[] = [];
  const password = `Basic ${btoa("me:p@ss")}`;
  const server = createServer(async (incoming, outgoing) => {
    const body = await buffer(incoming);
    if (incoming.headers["proxy-authorization"] !== password) return outgoing.writeHead(407).end();
    if (body.length > largestBody) return outgoing.writeHead(413).end("<h1>Too large</h1>");
    const { port, pathname, search } = new URL(incoming.url ?? "");
    seen.emit(pathname.split("/").at(-1) ?? "", String(body));
    const onward = request(
      { host: "127.0.0.1", port, path: pathname + search, method: incoming.method, headers: incoming.headers },
      (reply) => {
        pipeline(reply, outgoing.writeHead(reply.statusCode ?? 502, reply.headers), () => undefined);
      },
    );
    outgoing.on("close", () => onward.destroy());
    return onward.on("error", () => outgoing.destroy()).end(body);
  });
  server.on("connect", ({ url = "", headers }, socket) => {
    if (headers["proxy-authorization"] !== password) return socket.end("HTTP/1.1 407 Who are you\r\n\r\n");
    tunnels.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    return pipeline(socket, connect(Number(url.split(":").at(-1)), "127.0.0.1"), socket, () => undefined);
  });
  return { url: `http://me:p%40ss@127.0.0.1:${await listen(server)}`, seen, tunnels };
}
