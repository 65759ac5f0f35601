"""The command line of the team."""

import argparse

from . import agent_console as console
from .agent import Run, Settings, connect_agent, read_environment, run_agent
from .agents import WORKER_NAMES, RunOutcome, TeamConfig, connect_team, run_lead

COMMANDS = {
    "run": "give a goal to the team",
    "compare": "give a goal to one agent and then to the team",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="agents", description="A team of agents.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose)
        console.add_run_arguments(command)
        command.add_argument(
            "--max-workers", type=_count, metavar="N", help="replace the fan-out cap"
        )
        pace = command.add_mutually_exclusive_group()
        pace.add_argument("--parallel", action="store_true", help="all briefs at once")
        pace.add_argument("--sequential", action="store_true", help="one at a time")
    console.exit_with(_run(parser.parse_args()))


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a whole number of at least 1")
    return int(text)


def _with_flags(config: TeamConfig, arguments: argparse.Namespace) -> TeamConfig:
    changes = {"fan_out_cap": arguments.max_workers or config.fan_out_cap}
    if arguments.parallel:
        changes["worker_concurrency"] = changes["fan_out_cap"]
    elif arguments.sequential:
        changes["worker_concurrency"] = 1
    return config.model_copy(update=changes)


async def _run(arguments: argparse.Namespace) -> bool:
    environment = read_environment(arguments.env_file)
    settings = Settings.load(environment)
    config = _with_flags(TeamConfig.load(environment), arguments)
    goal, offline = arguments.goal, arguments.offline
    single_run, team_run = Run(), Run()
    console.on_interrupt(single_run.cancel, team_run.cancel)

    single = None
    with console.watching(arguments):
        async with connect_team(settings, config, WORKER_NAMES, offline=offline) as own:
            if arguments.command == "compare":
                async with connect_agent(settings, offline=offline) as agent:
                    single = await run_agent(goal, agent, single_run)
            team = await run_lead(goal, config, own, team_run)

    if single is None:
        return console.report(team, *head_count(team), as_json=arguments.json)
    if arguments.json:
        console.print_json({"single": single.model_dump(), "team": team.model_dump()})
    for title, outcome, details in [
        ("One agent", single, []),
        ("The team", team, head_count(team)),
    ]:
        line = console.closing_line(outcome, *details)
        if not arguments.json:
            console.print_answer(f"# {title} ({line})\n\n{outcome.answer}\n")
        console.tell(f"{title}: {'; '.join(filter(None, [line, outcome.error]))}")
    return single.status == team.status == "ok"


def head_count(outcome: RunOutcome) -> list[str]:
    failed = sum(worker.status != "ok" for worker in outcome.workers)
    workers = f"{len(outcome.workers)} worker{'' if len(outcome.workers) == 1 else 's'}"
    return [workers, f"{failed} failed", f"{len(outcome.dropped)} dropped"]


if __name__ == "__main__":
    main()
