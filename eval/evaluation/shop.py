"""The MCP server that both sides call."""

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.applications import Starlette

ORDERS = {"A-1001": "1 lamp, delivered", "A-1002": "1 desk, packed", "A-1003": "1 chair, waiting"}
STOCK = {"lamp": 23, "chair": 6, "desk": 58}


class Shop:
    """It only lists the changes that it is asked for, so that every task finds it the same."""

    def __init__(self) -> None:
        self.changes: list[str] = []

    def app(self) -> Starlette:
        server = MCPServer("shop", log_level="CRITICAL")
        # By name, as houston sorts them, so that both sides show one order.
        for tool in (self.add_stock, self.cancel_order, self.get_order, self.get_stock):
            server.add_tool(tool, structured_output=False)
        return server.streamable_http_app(json_response=True, stateless_http=True)

    def get_order(self, order_id: str) -> str:
        """Get the item and the status of an order."""
        if order_id not in ORDERS:
            raise ToolError(f"There is no order {order_id}. An id has the form A-1000: try again with that form.")
        return f"Order {order_id}: {ORDERS[order_id]}."

    def cancel_order(self, order_id: str) -> str:
        """Cancel an order."""
        self.get_order(order_id)
        self.changes.append(f"cancel {order_id}")
        return f"Order {order_id} is canceled."

    def get_stock(self, item: str) -> str:
        """Get how many of an item are in stock."""
        if item not in STOCK:
            raise ToolError(f"There is no item {item}. The items are {', '.join(STOCK)}.")
        return f"{STOCK[item]} in stock."

    def add_stock(self, item: str, count: int) -> str:
        """Add to the stock of an item."""
        self.get_stock(item)
        self.changes.append(f"add {count} {item}")
        return f"Added {count}."
