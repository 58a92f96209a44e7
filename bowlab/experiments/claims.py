"""Verdicts on a paper's claims."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bowlab.experiments.results import Estimate, Results

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "cannot tell"


class Claim(NamedTuple):
    """A claim holds if the whole interval of `ours` lies between `above` and `below`."""

    text: str
    paper: str  # The paper's figure.
    measured: str  # What `ours` is.
    ours: Estimate
    style: str  # A format for its numbers.
    above: float = -np.inf
    below: float = np.inf

    @property
    def verdict(self) -> str:
        if self.above < self.ours.low and self.ours.high < self.below:
            return HOLDS
        return FAILS if self.ours.high < self.above or self.ours.low > self.below else UNCLEAR


def gain(results: Results, text: str, paper: str, measured: str, change: np.ndarray) -> Claim:
    """The claim that a difference between scores is positive."""
    estimate = results.estimate(100 * change)
    return Claim(text, paper, f"{measured}, in points", estimate, "+.1f", above=0)


def claims_table(claims: list[Claim], results: Results) -> pd.DataFrame:
    """A row for each claim. `attrs["protocol"]` names the data."""
    rows = [(c.text, c.paper, c.measured, describe(c.ours, c.style), c.verdict) for c in claims]
    table = pd.DataFrame(rows, columns=["Claim", "Paper", "Measured here", "Ours", "Verdict"])
    table.attrs["protocol"] = results.protocol
    return table


def describe(estimate: Estimate, style: str) -> str:
    """A value, followed by its interval if it has one."""
    value, low, high = (format(number, style).replace("-", "−") for number in estimate)
    return value if low == high else f"{value} ({low} to {high})"
