"""Runs, journals and spending as text for a person."""

from collections.abc import Iterator, Sequence

from ..agent import Record
from ..agent.money import show_usd, to_dollars
from ..agent.store import Page, Spending, StoredRun
from ..agent.text import Json, clip, timestamp, to_json
from .output import closing_line, dollars, visible_json

# How much of a text fits on a line beside its label.
SHORT_CHARS = 100
GOAL_CHARS = 50


def runs(page: Page) -> str:
    lines = [
        f"{it.id}  {_minute_of(it.created_at)}  {it.status:15}  "
        f"{it.tokens_spent:>9} tokens  {dollars(to_dollars(it.cost)):>9}  "
        f"{_one_line(it.terms.goal, GOAL_CHARS)}"
        for it in page.runs
    ]
    if page.next is not None:
        lines.append(f"There are more: add --before {page.next}")
    return "\n".join(lines) or "No runs yet."


def spending(limits: Sequence[Spending]) -> str:
    def line(it: Spending) -> str:
        account = f" of {it.account}" if it.account else ""
        used = f"{show_usd(it.spent_usd)} spent, {show_usd(it.reserved_usd)} reserved"
        cap = "no limit" if it.limit_usd is None else f"limit {show_usd(it.limit_usd)}"
        return f"{it.limit} {it.period}{account}: {used}, {cap} ({it.variable})"

    return "\n".join(map(line, limits))


def run(run: StoredRun, records: Sequence[Record], *, full: bool) -> str:
    """A run, job by job. Unless `full`, each text is one line and no prompt shows."""
    view = _View(full=full)
    jobs: dict[str, list[str]] = {}
    for record in records:
        if job := record["job"]:
            lines = jobs.setdefault(job, [f"\n{job} ({record['role']})"])
            lines += (f"  {line}" for line in view.lines(record))

    lines = [
        f"run {run.id}, {_minute_of(run.created_at)}",
        view.field("goal", run.terms.goal),
    ]
    if run.terms.after:
        lines.append(f"after: {run.terms.after}")
    if run.terms.account:
        lines.append(f"account: {run.terms.account}")
    lines += (line for job in jobs.values() for line in job)
    return "\n".join([*lines, "", *view.ending(run)])


def progress(line: Record) -> str:
    """A line of the trace, while the run is under way."""
    who = " ".join(filter(None, [line["role"], line["task_id"]]))
    return f"[{who}] {' '.join(_View(full=False).lines(line))}"


class _View:
    def __init__(self, *, full: bool) -> None:
        self._full = full
        # By call id, to show each result beside its arguments.
        self._arguments: dict[str, Json] = {}

    def lines(self, event: Record) -> Iterator[str]:
        match event["event"]:
            case "job_started":
                yield self.field("input", event["input"])
            case "preamble" if self._full:
                yield self.field("system", event["system"])
            case "said":
                yield self.field("notice", event["text"])
            case "clipped":
                yield f"results cut to {event['bytes']} bytes to fit the budget"
            case "turn":
                yield _turn_line(event)
            case "replied":
                reply = event["reply"]
                self._arguments |= {it["id"]: it["arguments"] for it in reply["calls"]}
                if reply["text"]:
                    yield self.field("said", reply["text"])
            case "restarted":
                yield self.field("summarised", event["input"])
            case "sandbox":
                reason = f" ({event['reason']})" if "reason" in event else ""
                yield self.field(
                    f"sandbox on {event['tool']}", event["decision"] + reason
                )
            case "tool_call":
                yield from self._call(event)
            case "cap":
                yield f"reached the cap on {event['cap']}"
            case "citation_removed":
                yield self.field("removed the citation", event["citation"])
            case "planned":
                yield from map(self._task, event["plan"]["tasks"])
            case "job_ended":
                if event["submitted"] is not None:
                    yield self.field("handed in", to_json(event["submitted"]))
                if stopped := event["stopped"]:
                    yield _whole(stopped["status"], stopped["error"])

    def ending(self, run: StoredRun) -> Iterator[str]:
        outcome = run.outcome
        if outcome is None:
            cost = dollars(to_dollars(run.cost))
            yield f"{run.status}: {run.tokens_spent} tokens and {cost} so far"
            return
        for call in outcome.pending:
            yield f"pending {call.id}: {call.tool} {visible_json(call.arguments)}"
        for brief in outcome.model_dump().get("dropped", []):
            yield self.field("dropped", to_json(brief))
        if outcome.answer:
            yield self.field("answer", outcome.answer)
        if outcome.error:
            yield f"error: {outcome.error}"
        yield closing_line(outcome)

    def field(self, label: str, text: str) -> str:
        if self._full:
            return _whole(label, text)
        return f"{label}: {_one_line(text, SHORT_CHARS)}"

    def _call(self, event: Record) -> Iterator[str]:
        ending = f", {event['ms']} ms" if event["ok"] else " failed"
        yield _one_line(event["tool"], SHORT_CHARS) + ending
        if event.get("call_id") in self._arguments:
            yield self.field("  with", to_json(self._arguments[event["call_id"]]))
        if output := event.get("output"):
            # An error is what its reader came for, so it is never cut.
            text = output["text"]
            yield self.field("  gave", text) if event["ok"] else _whole("  error", text)

    def _task(self, task: Json) -> str:
        needs = "".join(f", after {task_id}" for task_id in task["needs"])
        label = f"{task['task_id']} for {task['brief']['worker']}{needs}"
        return self.field(label, task["brief"]["objective"])


def _turn_line(turn: Record) -> str:
    cost = f"{turn['charged']} tokens, {dollars(turn.get('cost_usd'))}"
    cost += f", {turn.get('model', '')}"
    if "error" in turn:
        return _whole(f"failed attempt, {cost}", turn["error"])
    return _whole(f"turn, {cost}", turn.get("stop", ""))


def _whole(label: str, text: str) -> str:
    """Further lines are marked, so that no text can pass for one of ours."""
    return f"{label}: " + text.rstrip().replace("\n", "\n      | ")


def _one_line(text: str, limit: int) -> str:
    return clip(" ".join(text.split()), limit)


def _minute_of(millis: int) -> str:
    return timestamp(millis).replace("T", " ")[: len("YYYY-MM-DD hh:mm")] + " UTC"
