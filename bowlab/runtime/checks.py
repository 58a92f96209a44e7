"""Checks of settings, with errors that say what to change."""

import math
from collections.abc import Collection
from numbers import Integral, Real


def check_count(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    """`value` as a whole number between `least` and `most`, inclusive."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number {_span(least, most)}, not {value!r}.")
    return int(value)


def check_index(name: str, value: object, length: int) -> int:
    """`value` as a place among `length` things."""
    return check_count(name, value, 0, length - 1)


def check_range(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """`value` as a number between `low` and `high`, inclusive."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number {_span(low, high)}, not {value!r}.")
    return float(value)


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    """`value`, if it is one of `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def _span(low: float, high: float) -> str:
    return f"from {low} up" if high == math.inf else f"between {low} and {high}"
