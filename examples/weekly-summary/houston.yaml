mcpServers:
  crm: {url: "http://127.0.0.1:9100/mcp"}
fetch:
  allow: [127.0.0.1]  # For the stand-in's page. Public https pages need no entry.
