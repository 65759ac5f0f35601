"""What each model costs and how much it can read, from `models.json`."""

import json
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ..constants import LARGEST_DOLLARS
from ..environment import PACKAGE_FOLDER, SettingsError, project_folder
from ..money import Usd, divide_up, from_dollars
from ..text import Json
from .usage import Usage

# For a package that is installed without its project's folder.
BUILT_IN = PACKAGE_FOLDER / "models.json"

# Millionths of a dollar per million tokens.
Rate: TypeAlias = int
# This many units of a rate make one unit of `Usd`.
RATE_UNITS = 1000

RATES = ("input", "output", "cache_read", "cache_write")


class Tier(NamedTuple):
    """The prices for the whole of a request whose input is `above` some count."""

    above: int
    input: Rate
    output: Rate
    cache_read: Rate
    cache_write: Rate


class Price(NamedTuple):
    """One entry of the file. Its first tier holds for any input."""

    tiers: tuple[Tier, ...]
    context_window: int | None

    def cost(self, usage: Usage) -> Usd:
        reached = reversed(self._reachable(usage.input_tokens))
        tier = max(reached, key=lambda tier: tier.above)
        cached = usage.cache_read_tokens + usage.cache_write_tokens
        return _usd(
            max(0, usage.input_tokens - cached) * tier.input
            + usage.cache_read_tokens * tier.cache_read
            + usage.cache_write_tokens * tier.cache_write
            + usage.output_tokens * tier.output
        )

    def worst_cost(self, bound: Usage) -> Usd:
        """The most that a request within `bound` can cost."""
        for_input, for_output = self.dearest(bound.input_tokens)
        return _usd(bound.input_tokens * for_input + bound.output_tokens * for_output)

    def dearest(self, input_tokens: int) -> tuple[Rate, Rate]:
        """The highest rates for input and for output, up to this much input."""
        tiers = self._reachable(input_tokens)
        for_input = max(max(it.input, it.cache_read, it.cache_write) for it in tiers)
        return for_input, max(tier.output for tier in tiers)

    def _reachable(self, input_tokens: int) -> list[Tier]:
        return [tier for tier in self.tiers if tier.above < input_tokens]


ANY_INPUT = -1
FREE = Price((Tier(ANY_INPUT, 0, 0, 0, 0),), context_window=None)


def _usd(rate_units: int) -> Usd:
    """Rounded up, so that it is never below the bill."""
    # Past every limit, and still safe to add up in a database.
    beyond_all = from_dollars(2 * LARGEST_DOLLARS)
    return min(divide_up(rate_units, RATE_UNITS), beyond_all)


def read_prices(own_file: Path | None) -> dict[str, Price]:
    """The project's prices by model, with those of `own_file` over them."""
    project = project_folder()
    places = [project / BUILT_IN.name, BUILT_IN] if project else [BUILT_IN]
    prices = next((_read(file) for file in places if file.exists()), {})
    return prices | _read(own_file) if own_file else prices


def _read(file: Path) -> dict[str, Price]:
    try:
        entries = _object(json.loads(file.read_text("utf-8-sig")), "the file")
        return {model: _price(entry, model) for model, entry in entries.items()}
    except (OSError, ValueError, RecursionError) as error:
        raise SettingsError(f"cannot read the prices in {file}: {error}") from error


def _price(value: object, model: str) -> Price:
    entry = _object(value, model)
    tiers = entry.get("tiers", [])
    if not isinstance(tiers, list):
        raise ValueError(f"{model}.tiers: it must be a list")
    places = [f"{model}.tiers[{index}]" for index in range(len(tiers))]
    tiers = list(map(_object, tiers, places))
    if "above" in entry or any("above" not in it or "tiers" in it for it in tiers):
        raise ValueError(f"{model}: `above` belongs in each of its `tiers`")
    window = entry.get("context_window")
    if window is not None:
        window = _count(window, f"{model}.context_window", least=1)
    return Price((_tier(entry, model), *map(_tier, tiers, places)), window)


def _tier(entry: Json, place: str) -> Tier:
    for name in entry:
        if name not in (*RATES, "context_window", "as_of", "tiers", "above"):
            raise ValueError(f"{place}.{name}: unknown field `{name}`")

    def rate(name: str) -> Rate:
        dollars = entry.get(name)
        if dollars is None and name.startswith("cache_"):
            return rate("input")
        if dollars is None:
            raise ValueError(f"{place}: missing field `{name}`")
        if type(dollars) not in (int, float) or not 0 <= dollars <= LARGEST_DOLLARS:
            raise ValueError(
                f"{place}.{name}: a price must be from 0 to {LARGEST_DOLLARS}"
            )
        # Rounded up, once the error of the binary fraction is out of the way.
        return divide_up(from_dollars(float(dollars)), RATE_UNITS)

    above = ANY_INPUT
    if "above" in entry:
        above = _count(entry["above"], f"{place}.above", least=0)
    return Tier(above, *map(rate, RATES))


def _object(value: object, place: str) -> Json:
    if not isinstance(value, dict):
        raise ValueError(f"{place}: it must be an object")
    return value


def _count(value: object, place: str, *, least: int) -> int:
    if type(value) is not int or value < least:
        raise ValueError(f"{place}: it must be a whole number from {least}")
    return value
