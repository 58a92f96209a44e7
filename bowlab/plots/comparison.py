"""The plot of a comparison."""

import textwrap

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from bowlab.experiments.comparison import Comparison
from bowlab.plots.colours import BLUE, GREY, PALETTE
from bowlab.plots.figure import Plot, new_plot, plain
from bowlab.runtime.checks import check_choice

_LONGEST_NAME = 45


def plot_comparison(table: Comparison, x: str | None = None) -> Plot:
    """Draw the scores that `compare` found, with their 95% intervals.

    Parameters
    ----------
    table : what `compare` returned
    x : "words" or "threshold", optional
        Draw the scores against this. Methods whose names start with the same word are joined by
        a line. By default each method has a row, with its paired difference beside its score.

    Returns
    -------
    A Matplotlib figure that also has `save(path)`.

    Examples
    --------
    >>> from bowlab import HessianLaplace, KMeansWords, compare, make_toy_objects
    >>> features = HessianLaplace().extract(make_toy_objects(4))
    >>> len(plot_comparison(compare([KMeansWords(3), KMeansWords(50)], features)).axes)
    2
    """
    if not isinstance(table, Comparison):
        raise TypeError("Give the table that compare returned, before any change to it.")
    plot = _rows(table) if x is None else _lines(table, x)
    plot.suptitle(plain(textwrap.fill(table["protocol"].iloc[0], 110)), fontsize=9)
    return plot


def _rows(table: Comparison) -> Plot:
    plot, (scores, leads) = new_plot(2, 8, 1.2 + 0.3 * len(table), sharey=True)
    places = np.arange(len(table))
    for axes, value, prefix in ((scores, "score", ""), (leads, "difference", "difference ")):
        axes.hlines(places, table[f"{prefix}low"], table[f"{prefix}high"], BLUE)
        axes.plot(table[value], places, "o", color=BLUE)
        axes.xaxis.set_major_formatter(PercentFormatter(1, symbol=""))
        axes.grid(axis="x", alpha=0.3)
    names = table["method"].astype(str).str[:_LONGEST_NAME]
    if table["kernel"].nunique() > 1:
        names = (names + ", " + table["kernel"]).str.removesuffix(", ")
    scores.set_yticks(places, map(plain, names))
    scores.set(xlabel=f"{table.measure}, %", ylim=(len(table) - 0.5, -0.5))
    leads.axvline(0, color=GREY, lw=1)
    leads.set_xlabel("paired difference, points")
    return plot


def _lines(table: Comparison, x: str) -> Plot:
    check_choice("x", x, ("words", "threshold"))
    rows = table.assign(
        x=table.trials.groupby(["method", "kernel"], sort=False)[x].mean().to_numpy(),
        family=table["method"].astype(str).str.extract(r"([^\s,(]*)")[0],
    )
    plot, axes = new_plot(width=7.5, height=3.6)
    for i, ((family, kernel), own) in enumerate(rows.groupby(["family", "kernel"], sort=False)):
        name = family if len(own) > 1 else str(own["method"].iloc[0])[:_LONGEST_NAME]
        label = plain(f"{name}, {kernel}" if table["kernel"].nunique() > 1 else name)
        own = own.sort_values("x")
        colour = PALETTE[i % len(PALETTE)]
        axes.vlines(own["x"], own["low"], own["high"], colour, lw=0.8)
        axes.plot(own["x"], own["score"], "o-", color=colour, markersize=4, label=label)
    axes.set(xlabel=x, ylabel=table.measure)
    if x == "words":
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y", alpha=0.3)
    plot.legend(frameon=False, loc="outside right center")
    return plot
