"""The five tools of a generated agent, so that a peer sends as many schemas as it does."""

from datetime import UTC, datetime
from pathlib import Path

INSTRUCTIONS = "You are a careful assistant with tools."


async def current_time() -> str:
    """The current date and time in UTC."""
    return datetime.now(UTC).isoformat()


def list_files(path: str = ".") -> list[str]:
    """List the files under a folder of the workspace."""
    return sorted(str(file) for file in Path(path).rglob("*"))


def read_file(path: str, start_line: int = 1) -> str:
    """Read a text file of the workspace."""
    return "\n".join(Path(path).read_text().splitlines()[start_line - 1 :])


def search_files(query: str) -> list[str]:
    """Find the files whose names hold some text."""
    return [file for file in list_files() if query in file]


def write_note(name: str, text: str) -> str:
    """Save a note."""
    return f"Writing is off: {len(text)} characters were not saved as {name}."


TOOLS = [current_time, list_files, read_file, search_files, write_note]
