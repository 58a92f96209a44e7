"""Checks of settings, with errors that say what to change."""

import math
from collections.abc import Collection
from numbers import Integral, Real


def check_count(name: str, value: object, least: int = 1) -> int:
    """`value` as a whole number from `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)


def check_range(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """`value` as a number between `low` and `high`, inclusive."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        wanted = f"from {low} up" if high == math.inf else f"between {low} and {high}"
        raise ValueError(f"{name} must be a number {wanted}, not {value!r}.")
    return float(value)


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    """`value`, if it is one of `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value
