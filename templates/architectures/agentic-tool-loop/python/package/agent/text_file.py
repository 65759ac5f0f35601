"""Reads a text file a block at a time, so that a huge one is never in memory whole."""

import codecs
from collections.abc import Iterator
from pathlib import Path

BLOCK_BYTES = 128 << 10

# The error for a file that is text, but not in an encoding that the tools read.
UTF16 = "the file is in UTF-16, and only UTF-8 can be read"


class NotTextError(Exception):
    pass


def read_blocks(path: Path, overlap: int = 0) -> Iterator[tuple[int, bytes]]:
    """Each block, with the number of its first line.

    Only a very long line spans two blocks. The second then repeats `overlap` bytes.
    """
    # Opening a pipe would wait for its other end.
    if not path.is_file():
        raise NotTextError("not a regular file")
    line, repeated = 1, b""
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            block = repeated + block + file.readline(BLOCK_BYTES)
            if line == 1 and block.startswith((codecs.BOM_LE, codecs.BOM_BE)):
                raise NotTextError(UTF16)
            if b"\0" in block:
                raise NotTextError("not a text file")
            yield line, block
            line += block.count(b"\n")
            repeated = block[-overlap:].rpartition(b"\n")[2] if overlap else b""
