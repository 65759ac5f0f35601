"""Tells without a parse that a file cannot name a module.

To reach a module, a file must spell the last part of its name, lie inside it, or take
it from another file that does so and is reported itself. Any other file needs no parse.
"""

import keyword
import re
import unicodedata

# What can stand between two letters of a literal written in pieces or over two lines.
GAP = rb"""(?:["'\\](?:[\s"'\\fFrRuU]|#.*\n)*)?"""
ESCAPED_LETTER = rb"\\(?:x[4-7]|[uU]0+[4-7][0-9a-fA-F]|1[0-7][0-7]|N\{)"
LAST_WORD = re.compile(rb"\s([A-Za-z]+) \Z")
KEYWORDS = {*keyword.kwlist, *keyword.softkwlist}
OTHER_ENCODING = re.compile(
    rb"(?:.*\n)?[ \t\f]*#.*?coding[:=][ \t]*(?![ \t]|utf-?8)", re.I
)


def may_spell(path: bytes, code: bytes, words: set[bytes]) -> bool:
    if any(word in path for word in words) or OTHER_ENCODING.match(code):
        return True
    # Python normalises identifiers, so full-width letters spell a name too.
    if not code.isascii():
        code = unicodedata.normalize("NFKC", code.decode(errors="replace")).encode()
    for word in words:
        if word in code and not all(map(_is_prose, code.split(word)[:-1])):
            return True
    # A string names a module only in a dynamic import.
    if b"import_" not in code or (
        b"importlib" not in code and b"__import__" not in code
    ):
        return False
    in_pieces = [
        GAP.join(re.escape(bytes([letter])) for letter in word) for word in words
    ]
    return any(re.search(pattern, code) for pattern in (ESCAPED_LETTER, *in_pieces))


def _is_prose(before: bytes) -> bool:
    """A name right after another, as in "the workers", can only be comment or text."""
    previous = LAST_WORD.search(before[-40:])
    return previous is not None and previous[1].decode() not in KEYWORDS
