// A tool server on the TypeScript SDK, for an agent to call over stdio.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const server = new McpServer({ name: "interop", version: "1" });
server.registerTool("whoami", { description: "Say who calls." }, ({ _meta }) => ({
  content: [{ type: "text", text: `mission ${_meta["houston/missionId"]} with ${process.env.CRM_KEY}` }],
}));
await server.connect(new StdioServerTransport());
