"""All that is known of a run, as its journal builds it up."""

from collections import defaultdict
from collections.abc import Iterable

from .arguments import call_key
from .budget.book import Book
from .events import Record
from .outcome import Denied, Pending
from .text import Json
from .transcript import Transcript


class State:
    def __init__(self, records: Iterable[Record]) -> None:
        # The goals and answers of the runs that this one follows.
        self.exchanges: list[Json] = []
        self.book = Book()
        # By job.
        self.transcripts: dict[str, Transcript] = defaultdict(Transcript)
        self.plans: dict[str, Json] = {}
        # By call id.
        self.pending: dict[str, Pending] = {}
        self.denied: dict[str, Denied] = {}
        # The writes that a process started and never finished, by their `call_key`.
        self.doubtful: set[str] = set()
        # The keys of the writes that have started and have no result, by call id.
        self._writing: dict[str, str] = {}
        for record in records:
            self.apply(record)

    def apply(self, record: Record) -> None:
        self.book.apply(record)
        self.transcripts[record["job"]].apply(record)
        match record["event"]:
            case "inherited":
                self.exchanges = record["exchanges"]
            case "taken":
                self.doubtful.update(self._writing.values())
                self._writing.clear()
            case "sandbox":
                self._take_decision(record)
            case "write_started":
                key = call_key(record["tool"], record["arguments"])
                self._writing[record["call_id"]] = key
                self.pending.pop(record["call_id"], None)
            case "tool_call":
                self._writing.pop(record["call_id"], None)
                self.pending.pop(record["call_id"], None)
            case "planned":
                self.plans[record["job"]] = record["plan"]
            case "ended" if record["retries_jobs"]:
                for transcript in self.transcripts.values():
                    transcript.reopen()

    def _take_decision(self, record: Record) -> None:
        call = {"id": record["call_id"], "reason": None, **record}
        if record["decision"] == "ask":
            self.pending[record["call_id"]] = Pending.model_validate(call)
        elif record["decision"] == "deny":
            self.denied[record["call_id"]] = Denied.model_validate(call)
