"""The console: one page, which the service serves and `show --html` writes."""

import json
from pathlib import Path

from ..parts import Parts
from ..text import random_id


def plug_in(parts: Parts) -> None:
    parts.page = _page


def _page(run: object) -> str:
    """With `None` for a run, the page asks the service that it came from."""
    # With no `<` in it, no text of the run can end the element that holds it.
    data = json.dumps(run).replace("<", "\\u003c")
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    # Only the page's own script and style bear the nonce, so no other is allowed.
    page = template.replace("__NONCE__", random_id() + random_id())
    return page.replace('"__RUN__"', data, 1)
