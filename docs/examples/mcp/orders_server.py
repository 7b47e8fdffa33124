"""A shop's MCP server, with one tool that reads and one that has a side effect."""

from pathlib import Path

from mcp.server.mcpserver import MCPServer

ORDERS = {1001: "shipped", 1002: "lost"}

server = MCPServer("orders")


@server.tool()
def order_status(number: int) -> str:
    """Look up an order by its number."""
    return ORDERS.get(number, "unknown")


@server.tool()
def refund(number: int) -> str:
    """Pay an order back."""
    with Path("refunds.txt").open("a") as ledger:
        print(number, file=ledger)
    return "refunded"


if __name__ == "__main__":
    server.run()
