"""How much output a turn may ask for, given its input and the tokens that are left."""

from dataclasses import dataclass

LEAST_USEFUL_OUTPUT = 256
ROOM_FOR_AN_ANSWER = 1024
# A notice, results cut to almost nothing, and the provider's framing of both.
LAST_TURN_MARGIN = 512
# A token of output returns as input twice over: as reported, and as about four
# bytes of JSON. The sixth part covers the results of the calls in it.
ECHO_OF_OUTPUT = 6


@dataclass(frozen=True)
class Pacing:
    max_output_tokens: int

    @property
    def least(self) -> int:
        """No request is sent with a lower allowance."""
        return min(self.max_output_tokens, LEAST_USEFUL_OUTPUT)

    @property
    def answer(self) -> int:
        """The allowance that input is clipped to make room for."""
        return min(self.max_output_tokens, ROOM_FOR_AN_ANSWER)

    def allowance(self, bound: int, left: int) -> int | None:
        """The most that fits, or None if that is of no use."""
        return self._useful(left - bound)

    def allowance_before_report(self, bound: int, left: int) -> int | None:
        """The most that leaves a last turn affordable, whatever this one is billed."""
        return self._useful((left - self._two_turns(bound)) // (1 + ECHO_OF_OUTPUT))

    def room_for_two_turns(self, left: int) -> int:
        """The largest input that can be paid for now and again in a last turn."""
        return (left - self._two_turns(0)) // 2

    def least_share(self, bound: int) -> int:
        """The smallest budget that buys one working turn and a report."""
        return self._two_turns(bound) + (1 + ECHO_OF_OUTPUT) * self.least

    def _two_turns(self, bound: int) -> int:
        return 2 * bound + LAST_TURN_MARGIN + self.answer

    def _useful(self, tokens: int) -> int | None:
        return min(tokens, self.max_output_tokens) if tokens >= self.least else None
