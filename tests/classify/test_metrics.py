from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from bowlab import average_precision, confusion, mean_class_accuracy
from bowlab.classify.metrics import class_scores
from bowlab.datasets.labels import label_table

rankings = st.lists(st.tuples(st.sampled_from([1, -1, 0]), st.integers(0, 20)), max_size=40)


def naive_ap(truth, scores):
    points = []
    for level in set(scores):
        above = [t for t, s in zip(truth, scores, strict=True) if s >= level and t]
        if above:
            hits = above.count(1)
            points.append((Fraction(hits, list(truth).count(1)), hits / len(above)))
    return np.mean([max(p for r, p in points if r >= Fraction(i, 10)) for i in range(11)])


@given(rankings)
def test_average_precision_equals_its_definition(ranking):
    truth, scores = zip((1, 10), (-1, 5), *ranking, strict=True)
    assert average_precision(truth, scores) == pytest.approx(naive_ap(truth, scores))


def test_zero_means_absent_where_no_minus_one_does():
    assert average_precision([0, 1], [2, 1]) == average_precision([False, True], [2, 1]) == 0.5
    unsure_first = label_table(pd.DataFrame({"cat": [-1, 0, 1]}), absent=0)
    assert average_precision(unsure_first["cat"], [3, 1, 2]) == 1


def test_a_recall_of_exactly_three_tenths_counts():
    truth = [1] * 3 + [-1] * 10 + [1] * 7
    assert average_precision(truth, -np.arange(20)) == pytest.approx((4 + 7 * 0.5) / 11)


def test_counting_an_image_twice_equals_repeating_it():
    rng = np.random.default_rng(0)
    truth, scores, counts = rng.choice([1, -1, 0], 50), rng.random(50), rng.integers(3, size=50)
    weighted = class_scores(truth[:, None], scores[:, None], counts[None]).item()
    assert weighted == pytest.approx(naive_ap(truth.repeat(counts), scores.repeat(counts)))


def test_mean_class_accuracy_and_confusion():
    truth, predicted = np.random.default_rng(0).choice([*"abc"], (2, 90), p=[0.6, 0.3, 0.1])
    assert mean_class_accuracy(truth, predicted) == pytest.approx(
        balanced_accuracy_score(truth, predicted)
    )
    assert confusion([*"aab"], [*"acb"]).to_numpy().tolist() == [[1, 0, 1], [0, 1, 0], [0, 0, 0]]
