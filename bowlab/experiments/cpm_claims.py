"""The claims of the CPM paper, judged on the trials of `cpm_trials`."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from bowlab.experiments.claims import Claim, claims_table, gain
from bowlab.experiments.cpm_trials import DEFAULTS, HISTOGRAM_KERNELS, Settings, largest_rise
from bowlab.experiments.results import Results
from bowlab.vocabulary.cpm import NOTABLE_RISE
from bowlab.vocabulary.precision import MEASURES

_NEAR = 0.1  # Thresholds this close to t_opt are "near" it.
_COLLAPSE = 10  # Points of accuracy.
_PRACTICAL_SIZE = 10_000


def threshold_claims(results: Results, settings: Settings = DEFAULTS) -> pd.DataFrame:
    """§5.2, from `threshold_study`."""
    kernel, estimate = settings.kernel, results.estimate
    scores = results.series("RNN", kernel=kernel)
    ours, *older = (_rank_correlation(results.series("RNN", name), scores) for name in MEASURES)
    apart = np.abs(scores.columns.to_numpy() - results.values("CPM", "t_opt")[:, None])

    def best(kernel: str, where: np.ndarray) -> np.ndarray:
        return np.where(where, results.series("RNN", kernel=kernel), 0).max(axis=1)

    at_peak = results.values("CPM", kernel=kernel)
    claims = [
        Claim(
            "Our precision has one peak and no other local maximum",
            "one, at t = 0.25",
            f"maxima that stand {NOTABLE_RISE:.0%} clear",
            estimate(results.values("CPM", "maxima")).within(1),
            ".1f",
            below=1.5,
        ),
        Claim(
            "The other two measures only fall",
            "monotonic",
            "their largest rise",
            estimate(results.values("CPM", "older rise")).within(0),
            ".1%",
            below=NOTABLE_RISE,
        ),
        Claim(
            "Only our precision predicts accuracy",
            "Fig. 9",
            "its rank correlation with accuracy, less the better other's",
            estimate(ours - np.maximum(*older)),
            "+.2f",
            above=0,
        ),
        gain(
            results,
            "Accuracy is best near t_opt",
            "Fig. 9b",
            f"the best within {_NEAR} of t_opt, less the best elsewhere",
            np.maximum(at_peak, best(kernel, apart <= _NEAR)) - best(kernel, apart > _NEAR),
        ),
        gain(
            results,
            "With RBF, accuracy is best at t_opt",
            "Fig. 9b",
            "at t_opt, less the best at any other threshold",
            results.values("CPM", kernel="rbf") - best("rbf", apart > _NEAR / 2),
        ),
        gain(
            results,
            f"Accuracy collapses past t_opt (by {_COLLAPSE} points or more)",
            "a drastic drop",
            "the fall from t_opt to twice t_opt",
            at_peak - results.values("twice t_opt", kernel=kernel),
        )._replace(above=_COLLAPSE),
    ]
    return claims_table(claims, results)


def refinement_claims(results: Results, settings: Settings = DEFAULTS) -> pd.DataFrame:
    """§5.3, from `refinement_study`."""
    before, after = (results.class_scores(m, kernel=settings.kernel) for m in ("CPM", "refined"))
    claims = [
        Claim(
            "Refinement shrinks the vocabulary",
            "22% (17,575 to 3,818)",
            "words after, as a share of those before",
            results.estimate(results.values("refined", "words") / results.values("CPM", "words")),
            ".1%",
            below=1,
        ),
        gain(
            results,
            "Refinement raises accuracy",
            "+14.9 (43.4% to 58.3%)",
            "after, less before",
            (after - before).mean(axis=1),
        ),
        Claim(
            "It does so in 80% of the classes",
            "80%",
            "classes whose rate rises",
            results.estimate((after > before).mean(axis=1)).within(0, 1),
            ".0%",
            above=0.8 - 1e-9,
        ),
    ]
    return claims_table(claims, results)


def kmeans_claims(results: Results, settings: Settings = DEFAULTS) -> pd.DataFrame:
    """§5.4, from `kmeans_study`."""
    claims = [
        Claim(
            "K-means has no precision peak",
            "monotonic",
            "its largest rise as the words get fewer",
            results.estimate(
                largest_rise(results.series("K-means", "precision").to_numpy())
            ).within(0),
            ".1%",
            below=NOTABLE_RISE,
        )
    ]
    for kernel in HISTOGRAM_KERNELS:
        lead = results.series("K-means", kernel=kernel) - results.series("RNN", kernel=kernel)
        refined, rival = (
            results.values(m, kernel=kernel) for m in ("refined", "K-means, same size")
        )
        claims += [
            gain(
                results,
                f"K-means beats RNN ({kernel})",
                "Fig. 12",
                "its mean lead at equal sizes",
                lead.mean(axis=1),
            ),
            gain(
                results,
                f"Refined RNN beats K-means ({kernel})",
                "Fig. 12",
                "its lead at equal size",
                refined - rival,
            ),
        ]
    costs = run_times(results, settings)
    for search, paper in zip(costs.columns[-2:], ("less", "not tried"), strict=True):
        ratio = results.estimate(costs["CPM and refinement"] / costs[search])
        text = f"CPM with refinement is cheaper than a {search}"
        claims.append(Claim(text, paper, "its time, as a multiple", ratio, ".2f", below=1))
    return claims_table(claims, results)


def run_times(results: Results, settings: Settings = DEFAULTS) -> pd.DataFrame:
    """§5.4.3: seconds from cold on each split. A search fits and scores K-means at every size."""
    rounds = sum(
        results.series("K-means", column, kernel=settings.kernel)
        for column in ("seconds", "classifier seconds")
    )
    practical = results.series("K-means", "words") <= _PRACTICAL_SIZE
    times = {
        "CPM": results.values("CPM", "seconds"),
        "CPM and refinement": results.values("refined", "seconds"),
        "search over K at RNN's sizes": np.sum(rounds, axis=1),
        f"search over K up to {_PRACTICAL_SIZE:,}": np.sum(rounds * practical, axis=1),
    }
    return pd.DataFrame(times).rename_axis("split")


def _rank_correlation(a: pd.DataFrame, b: pd.DataFrame) -> np.ndarray:
    """Spearman's correlation, row by row. A single row of `a` serves for every row of `b`."""
    x, y = (rankdata(table, axis=1) - (table.shape[1] + 1) / 2 for table in (a, b))
    return (x * y).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1) + 1e-12)
