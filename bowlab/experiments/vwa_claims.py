"""The tables and claims of the VWA paper, from the trials of `vwa_trials`."""

import itertools

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from bowlab.experiments.claims import Claim, claims_table, describe, gain
from bowlab.experiments.results import Estimate, Results
from bowlab.experiments.vwa_trials import SWEEPS, TABLE_1

_BALLS, _PLAIN = ("C2", "C5", "C6", "C7"), ("C1", "C4")


def codebook_table(books: Results) -> pd.DataFrame:
    """Table 1, with the size found, the mAP, and the lead over K-means of that size."""
    rows = {}
    for name, recipe in TABLE_1.items():
        own, control = books.values(name), books.values(f"{name} control")
        rows[name] = {
            "Made from": recipe,
            "Words": round(books.values(name, "words").mean()),
            "mAP": describe(books.estimate(own), ".3f"),
            "K-means of that size": describe(books.estimate(control), ".3f"),
            "Difference": describe(books.estimate(own - control), "+.3f"),
        }
    table = pd.DataFrame.from_dict(rows, "index").rename_axis("Codebook").reset_index()
    table.attrs["protocol"] = books.protocol
    return table


def settings_table(varied: Results) -> pd.DataFrame:
    """C2's size and mAP under each value of α, β and the floor."""
    rows = [
        (
            name,
            f"{value:g}",
            round(varied.values(name, "words", setting=value).mean()),
            describe(varied.estimate(varied.values(name, setting=value)), ".3f"),
        )
        for name, values in SWEEPS.items()
        for value in values
    ]
    table = pd.DataFrame(rows, columns=["Setting", "Value", "Words", "mAP"])
    table.attrs["protocol"] = varied.protocol
    return table


def vwa_claims(books: Results, varied: Results) -> pd.DataFrame:
    """§4, from `codebook_study` and `settings_study`."""
    score = pd.DataFrame({name: books.values(name) for name in books.trials["method"].unique()})
    balls, controls = score[list(_BALLS)], score[[f"{name} control" for name in _BALLS]]
    alpha, beta = varied.series("alpha"), varied.series("beta")

    def lead(scores: pd.DataFrame, favoured: np.ndarray) -> pd.Series:
        return scores.loc[:, favoured].mean(axis=1) - scores.loc[:, ~favoured].mean(axis=1)

    gains = [
        (
            "Every Balls codebook beats the plain ones",
            "C2 and C5–C7 over C1 and C4",
            "the worst of them, less the better plain one",
            balls.min(axis=1) - score[list(_PLAIN)].max(axis=1),
        ),
        (
            "Balls beats K-means of equal size",
            "not tried",
            "its mean lead over the four controls",
            balls.mean(axis=1) - controls.mean(axis=1),
        ),
        ("Balls beats Agglomerative", "C2 over C3", "C2, less C3", score["C2"] - score["C3"]),
        (
            "C7 is the best codebook",
            "0.38 mAP",
            "C7, less the best of C1–C6",
            score["C7"] - score[list(TABLE_1)[:-1]].max(axis=1),
        ),
        (
            "α ≤ 0.25 is best",
            "no figure",
            "C2 at those α, less C2 at larger",
            lead(alpha, alpha.columns <= 0.25),
        ),
        (
            "β ≥ 0.5 is best",
            "no figure",
            "C2 at those β, less C2 at smaller",
            lead(beta, beta.columns >= 0.5),
        ),
    ]
    return claims_table([gain(books, *row) for row in gains] + _stability_claims(varied), books)


def stability(varied: Results) -> pd.DataFrame:
    """How far independent runs agree on the words of test descriptors, and differ in mAP."""
    rows = {
        method: {
            "runs": len(scores := varied.series(method).iloc[0]),
            "words": round(varied.rows(method)["words"].mean()),
            "agreement (ARI)": _agreements(varied, method).mean(),
            "mean mAP": scores.mean(),
            "deviation of mAP": scores.std(),
        }
        for method in ("C2", "K-means")
    }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("vocabulary")


def _stability_claims(varied: Results) -> list[Claim]:
    ours, theirs = _agreements(varied, "C2"), _agreements(varied, "K-means")
    lead = Estimate(
        ours.mean() - theirs.mean(), ours.min() - theirs.max(), ours.max() - theirs.min()
    )
    table = stability(varied)
    deviations, freedom = table["deviation of mAP"].clip(1e-12), table["runs"].iloc[0] - 1
    ratio = deviations["C2"] / deviations["K-means"]
    reach = np.sqrt(stats.f.ppf(0.975, freedom, freedom))
    return [
        Claim(
            "Aggregated words are more stable",
            "an aim, not measured",
            "agreement of C2's runs (ARI), less K-means'; the range over pairs of runs",
            lead,
            "+.3f",
            above=0,
        ),
        Claim(
            "So is their mAP",
            "an aim, not measured",
            "its deviation over runs, as a multiple of K-means'",
            Estimate(ratio, ratio / reach, ratio * reach),
            ".2f",
            below=1,
        ),
    ]


def _agreements(varied: Results, method: str) -> np.ndarray:
    runs = varied.rows(method, split=0)["probe"]
    return np.array([adjusted_rand_score(*pair) for pair in itertools.combinations(runs, 2)])
