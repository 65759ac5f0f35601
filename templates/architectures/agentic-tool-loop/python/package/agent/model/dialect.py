"""Where a Chat Completions server departs from the protocol, as its refusals show."""

from typing import NamedTuple

from ..constants import UNSUPPORTED_PHRASES

# Some servers silently ignore one of these and some the other, so at first both go.
CAP_FIELDS = ("max_tokens", "max_completion_tokens")


class Dialect(NamedTuple):
    # One of `CAP_FIELDS`. It is never both, so a request is never sent without a cap.
    refused_cap: str | None = None
    refuses_stream_options: bool = False
    refuses_user_after_tool: bool = False

    def after(self, refusal: str) -> "Dialect":
        """Learn from a refusal, in lower case. Nothing is unlearnt, so retries end."""
        # A cap that is refused for its value must stay, or the reply would have none.
        is_about_field = any(phrase in refusal for phrase in UNSUPPORTED_PHRASES)
        named = [field for field in CAP_FIELDS if is_about_field and field in refusal]
        return Dialect(
            # The first that is named is the culprit, and the second the advice.
            self.refused_cap or min(named, key=refusal.find, default=None),
            self.refuses_stream_options
            or (is_about_field and "stream_options" in refusal),
            self.refuses_user_after_tool or "'user' after role 'tool'" in refusal,
        )
