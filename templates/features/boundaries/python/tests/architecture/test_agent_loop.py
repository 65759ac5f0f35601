"""Checks the boundaries of agent/. Also runs as a script, which takes --self-test."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from boundary_checker import check, main, self_test

RULES = Path(__file__).resolve().with_name("agent-loop.toml")


def test_boundaries_hold() -> None:
    findings = check(RULES)
    assert not findings, "\n".join(findings)


def test_every_rule_fires() -> None:
    silent = self_test(RULES)
    assert not silent, "\n".join(silent)


if __name__ == "__main__":
    sys.exit(main(RULES, sys.argv[1:]))
