"""Checks a project against a rule file. See docs/architecture/boundaries.md.

Throughout, a *place* is a name with `/` between its parts. One in this project starts
with `/`, as in `/src/app/agent/loop/run`; one outside it does not, as in `os/environ`.
"""

import gc
import sys
from pathlib import Path

from .checks import CHECKS, Finding
from .project import Project
from .rules import CannotCheckError, RuleFile, read_rules


def check(rule_file: Path) -> list[str]:
    """Every finding, as `path:line:column: rule-name: what to do instead`."""
    rules = read_rules(rule_file)
    return [str(finding) for finding in _findings(rules, Project(rules, {}))]


def self_test(rule_file: Path) -> list[str]:
    """Adds each rule's example, in memory, and names the rules that miss theirs."""
    rules = read_rules(rule_file)
    examples = {rule.example_file: rule.example_code.encode() for rule in rules.rules}
    fired = {
        (found.file, found.rule) for found in _findings(rules, Project(rules, examples))
    }
    return [
        f"{rules.name}: {rule.name} does not fire on its example"
        for rule in rules.rules
        if (rule.example_file, rule.name) not in fired
    ]


def main(rule_file: Path, arguments: list[str]) -> int:
    gc.disable()  # Syntax trees are kept to the end, so collecting only costs time.
    try:
        if arguments not in ([], ["--self-test"]):
            raise CannotCheckError("the only option is --self-test")
        problems = self_test(rule_file) if arguments else check(rule_file)
    except CannotCheckError as error:
        sys.stderr.write(f"{error}\n")
        return 2
    success = "every rule fires" if arguments else "boundaries hold"
    sys.stdout.write(("\n".join(problems) or f"{rule_file.name}: {success}") + "\n")
    return 1 if problems else 0


def _findings(rules: RuleFile, project: Project) -> list[Finding]:
    found: list[Finding] = []
    for rule in rules.rules:
        # A rule about a module that was moved or renamed would pass for ever.
        for place in rule.required:
            if not project.files_under(place):
                raise CannotCheckError(
                    f"{rules.name}: {rule.name}: no source at {place[1:]}; "
                    "correct `root` or the rule"
                )
        # Every file of the tree must parse, also one that the rule exempts.
        for stem in filter(None, rule.within.stems()):
            for file in project.files_under(stem):
                project.source(file)
        found += CHECKS[rule.check](rule, project)
    found += (Finding(*error) for error in project.syntax_errors)
    first_on_line = {(f.file, f.line, f.rule): f for f in sorted(found, reverse=True)}
    return sorted(first_on_line.values())
