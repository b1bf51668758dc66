"""Drives houston with the MCP SDK for Python: client.py URL, with the key in HOUSTON_API_KEY.

It needs an agent named Reader, which answers with its input and then its attachments.
"""

import asyncio
import os
import sys
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def call(client: Client, tool: str, **arguments: Any) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error and isinstance(result.structured_content, dict), result
    return result.structured_content


async def check(client: Client, ticket: str) -> None:
    assert {"start_mission", "search_missions"} <= {tool.name for tool in (await client.list_tools()).tools}
    (agent,) = [agent["agentSlug"] for agent in (await call(client, "list_agents"))["agents"] if agent["name"] == "Reader"]
    mission = await call(
        client,
        "start_mission",
        agent=agent,
        input='{"urgent":',
        attachments=[{"name": "rest.txt", "data": "dHJ1ZX0="}],
        metadata={"ticket": ticket},
        outputSchema={"type": "object", "required": ["urgent"]},
    )
    while mission["status"] == "running":
        await asyncio.sleep(0.02)
        mission = await call(client, "get_mission", missionId=mission["id"])
    assert (mission.get("output"), mission["metadata"]) == ({"urgent": True}, {"ticket": ticket}), mission
    found = await call(client, "search_missions", metadata={"ticket": ticket})
    assert [one["id"] for one in found["missions"]] == [mission["id"]], found
    assert (await client.call_tool("cancel_mission", {"missionId": mission["id"]})).is_error


async def main() -> None:
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {os.environ['HOUSTON_API_KEY']}"}, trust_env=False)
    for mode in "auto", "legacy":
        async with Client(streamable_http_client(sys.argv[1], http_client=http), mode=mode) as client:
            await check(client, ticket=mode)
    print("all passed")


asyncio.run(main())
