"""A real MCP server on stdio, for `test_mcp.py`."""

import os

from mcp.server import MCPServer

server = MCPServer("demo")


@server.tool()
def getenv(name: str) -> str:
    """The value of an environment variable."""
    return os.environ.get(name, "unset")


@server.tool()
def erase() -> str:
    """Stands for a tool that changes something."""
    return "erased"


if __name__ == "__main__":
    server.run()
