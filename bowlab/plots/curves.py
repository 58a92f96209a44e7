"""The papers' plots of results."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from bowlab.classify.metrics import average_precision, precision_recall
from bowlab.experiments.results import Results
from bowlab.plots.colours import BLUE, GREY, PALETTE
from bowlab.plots.figure import Plot, new_plot, plain
from bowlab.vocabulary.cpm import CPMWords

KERNEL_NAMES = {"intersection": "intersection kernel", "chi2": "χ² kernel", "rbf": "RBF kernel"}
MEASURE_NAMES = {
    "precision": "cluster precision (Eq. 4)",
    "mikolajczyk": "Mikolajczyk et al. (Eq. 1)",
    "stark": "Stark et al. (Eq. 2)",
}
THRESHOLD_AXIS = "threshold t (mean squared distance)"
_MARKERS = "osD^vP*X<>"


def thinned(curve: pd.DataFrame, points: int = 400) -> pd.DataFrame:
    """The rows of an exact curve that hold at evenly spaced thresholds."""
    grid = np.linspace(0, curve["threshold"].iloc[-1], points)
    return curve.iloc[np.searchsorted(curve["threshold"], grid, "right") - 1].assign(threshold=grid)


def precision_plot(words: CPMWords | Mapping[str, CPMWords], marker: float | None = None) -> Plot:
    """Fig. 9a: the three measures, each as a share of its maximum. A panel for each named fit."""
    named = {"": words} if isinstance(words, CPMWords) else words
    plot, row = new_plot(len(named), 2 + 4.5 * len(named), squeeze=False, sharey=True)
    for axes, (title, fitted) in zip(row[0], named.items(), strict=True):
        curve = thinned(fitted.curve)
        names = MEASURE_NAMES if "precision" in curve else {"words": "words"}
        for (column, name), colour, dash in zip(
            names.items(), PALETTE, ["-", "--", ":"], strict=False
        ):
            axes.plot(
                curve["threshold"], curve[column] / curve[column].max(), dash, c=colour, label=name
            )
        _mark_threshold(axes, fitted.threshold_ if marker is None else marker)
        axes.set(xlabel=THRESHOLD_AXIS, title=plain(title), ylim=(0, 1.08))
    row[0, 0].set_ylabel("share of its maximum")
    row[0, 0].legend(loc="lower left", framealpha=1, edgecolor="white", fontsize=9)
    return plot


def threshold_plot(results: Results) -> Plot:
    """Fig. 9b: the test score against the threshold, for each kernel."""
    plot, axes = new_plot()
    for i, kernel in enumerate(results.rows("RNN")["kernel"].unique()):
        rows = results.table().query("method == 'RNN' and kernel == @kernel")
        _error_bars(axes, rows["setting"], rows, i, KERNEL_NAMES[kernel])
    _mark_threshold(axes, results.values("CPM", "t_opt").mean())
    axes.set(xlabel=THRESHOLD_AXIS, ylabel=results.measure)
    axes.legend(frameon=False)
    return plot


def size_plot(results: Results, methods: Sequence[str]) -> Plot:
    """Fig. 12: the test score against the number of words, with a panel for each kernel."""
    table = results.table()
    kernels = table["kernel"].unique()
    plot, row = new_plot(len(kernels), 3 + 3.5 * len(kernels), 3.6, squeeze=False, sharey=True)
    for axes, kernel in zip(row[0], kernels, strict=True):
        for i, method in enumerate(methods):
            rows = table[(table["method"] == method) & (table["kernel"] == kernel)]
            rows = rows.sort_values("words")
            _error_bars(axes, rows["words"], rows, i, plain(method))
        _size_axis(axes).set_title(KERNEL_NAMES[kernel])
    row[0, 0].set_ylabel(results.measure)
    plot.legend(*axes.get_legend_handles_labels(), frameon=False, loc="outside right upper")
    return plot


def precision_size_plot(results: Results) -> Plot:
    """Fig. 11: the cluster precision of RNN and K-means against the number of words."""
    plot, axes = new_plot()
    for method, colour, marker in zip(("RNN", "K-means"), PALETTE, _MARKERS, strict=False):
        sizes, precision = (results.series(method, c).mean() for c in ("words", "precision"))
        axes.plot(sizes, precision, marker=marker, color=colour, label=method)
    axes.set(xlabel="words", ylabel=MEASURE_NAMES["precision"])
    axes.legend(frameon=False)
    return plot


def bar_plot(table: pd.DataFrame, ylabel: str) -> Plot:
    """Figs. 10 and 4: a group of bars for each row, and a colour for each column."""
    plot, axes = new_plot(width=float(np.clip(3 + 0.1 * table.size, 6.5, 11)), height=3.6)
    width = 0.8 / table.shape[1]
    for i, name in enumerate(table):
        places = np.arange(len(table)) + (i + 0.5) * width - 0.4
        axes.bar(places, table[name], width, color=PALETTE[i % len(PALETTE)], label=plain(name))
    axes.set_xticks(range(len(table)), map(plain, table.index), rotation=35, ha="right")
    axes.set(ylabel=ylabel, xlim=(-0.6, len(table) - 0.4))
    plot.legend(frameon=False, loc="outside right upper")
    return plot


def confusion_plot(matrices: Mapping[str, pd.DataFrame]) -> Plot:
    """Table 2: named confusion matrices, side by side."""
    plot, row = new_plot(len(matrices), 1 + 4 * len(matrices), 4.4, squeeze=False, sharey=True)
    for axes, (title, counts) in zip(row[0], matrices.items(), strict=True):
        shares = counts.div(counts.sum(axis=1).clip(1), axis=0).to_numpy()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        if len(counts) <= 25:
            names = list(map(plain, counts.index))
            axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
            axes.set_yticks(range(len(names)), names)
            for y, x in np.argwhere(shares):
                ink = "white" if shares[y, x] > 0.55 else "black"
                axes.text(x, y, counts.iat[y, x], c=ink, ha="center", va="center", fontsize=8)
        axes.set(title=plain(title), xlabel="predicted class")
    row[0, 0].set_ylabel("true class")
    return plot


def recall_plot(truth: pd.Series, scores: Mapping[str, np.ndarray]) -> Plot:
    """One class's precision–recall curve for each of some named rankings."""
    plot, axes = new_plot(width=4.6, height=3.4)
    for (name, ranking), colour in zip(scores.items(), PALETTE, strict=False):
        precision, recall = precision_recall(truth, ranking)
        label = f"{plain(name)}: AP {average_precision(truth, ranking):.2f}"
        axes.step(np.r_[0, recall], np.r_[precision[0], precision], color=colour, label=label)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.03))
    axes.legend(frameon=False, fontsize=9)
    return plot


def histogram_plot(histogram: np.ndarray) -> Plot:
    """One image's share of patches in each word."""
    plot, axes = new_plot(height=2)
    axes.stairs(histogram, fill=True, color=BLUE)
    axes.set(xlabel="word", ylabel="share of patches")
    return plot


def _error_bars(axes: Axes, x: pd.Series, rows: pd.DataFrame, style: int, label: str) -> None:
    reach = np.abs([rows["score"] - rows["low"], rows["high"] - rows["score"]])
    look = {"color": PALETTE[style], "marker": _MARKERS[style], "markersize": 5, "elinewidth": 0.7}
    axes.errorbar(x, rows["score"], reach, label=label, **look)  # type: ignore[arg-type]
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y", alpha=0.3)


def _size_axis(axes: Axes) -> Axes:
    axes.set(xscale="log", xlabel="words")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.tick_params(which="minor", labelbottom=False)
    return axes


def _mark_threshold(axes: Axes, threshold: float) -> None:
    axes.axvline(threshold, color=GREY, lw=1)
    axes.annotate(
        f" t = {threshold:.3g}", (threshold, 1), xycoords=("data", "axes fraction"), va="top"
    )
