import contextlib

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer, get_scorer_names

import bowlab
from bowlab import BagOfWordsClassifier, ImageSet, KMeansWords
from bowlab.datasets.labels import label_table
from bowlab.models.scoring import held_out
from tests.helpers import features_of

# These need chances, which the machines do not give, or judge clusterings or regressions.
OTHER_SCORERS = ("neg_", "d2_", "roc_auc_ov", "explained_", "r2", "mutual", "rand_", "fowlkes")
OTHER_SCORERS += ("homogeneity", "completeness", "v_measure")


def test_copies_are_left_out_and_counted(model, halves):
    train, test = (half.images for half in halves)
    mixed = ImageSet([*train.paths[:3], *test.paths], [*train.labels[:3], *test.labels])
    with pytest.warns(UserWarning, match="3 test images were left out"):
        assert model.score(mixed) == model.score(test)
    assert held_out(mixed, train).numbers.tolist() == list(range(3, 59))
    assert held_out(test, train).note == ""
    assert "not tested: owl" in held_out(test[test.labels != "owl"], train).note


def test_training_images_alone_give_a_training_score(model, halves):
    train = halves[0].images
    assert model.score(train) == bowlab.mean_class_accuracy(train.labels, model.predict(train))
    assert "training score" in held_out(train, train).note


@pytest.mark.parametrize(("trained", "tested"), [("p1", "P1 "), (7, "7")])
def test_a_group_is_recognised_however_it_is_written(halves, trained, tested):
    train, test = (
        half.images.with_labels(half.images.labels, [group] * 56)
        for half, group in zip(halves, (trained, tested), strict=True)
    )
    with pytest.raises(ValueError, match="in both"):
        held_out(test, train)


def fitted_and_test(present, y):
    """A mediocre model of 80 images whose patches hint at their classes, and 80 other images."""
    rng, image = np.random.default_rng(0), np.arange(160).repeat(5)
    features = features_of(present[image] + rng.normal(0, 1.3, present[image].shape), image)
    train, test = features.of_images(slice(80)), features.of_images(slice(80, None))
    return BagOfWordsClassifier(words=KMeansWords(12)).fit(train, y[:80]), test


@pytest.mark.parametrize("absent", [0, -1])
@pytest.mark.parametrize("machine", ["ridge", "svm"])
def test_predict_answers_in_the_coding_given_and_the_coding_changes_nothing_else(
    machine, absent, scenes, tmp_path
):
    marks = scenes[0].images.labels.to_numpy().copy()
    marks[::7, 0] = 0
    recoded = pd.DataFrame(marks).replace({-1: absent, 0: -1 - absent})
    model = BagOfWordsClassifier(words=KMeansWords(12), classifier=machine, C=3)
    expected = model.fit(scenes[0], label_table(marks, absent=-1)).without([0]).predict(scenes[1])
    model.fit(scenes[0], label_table(recoded, absent=absent)).save(tmp_path / "model.npz")
    for each in (model, bowlab.load(tmp_path / "model.npz")):
        predicted = each.without([0]).predict(scenes[1])
        np.testing.assert_array_equal(predicted, np.where(expected == 1, 1, absent))


def counted(truth, found, scores):
    """One class's measures, from booleans and decision values."""
    hits, n_true, n_found = (truth & found).sum(), truth.sum(), found.sum()
    positives = scores[truth, None]
    above = scores >= positives
    return {
        "precision": hits / n_found if n_found else 0,
        "recall": hits / n_true if n_true else 0,
        "f1": 2 * hits / max(n_true + n_found, 1),
        "jaccard": hits / max((truth | found).sum(), 1),
        "average_precision": np.mean((above & truth).sum(axis=1) / above.sum(axis=1)),
        "roc_auc": np.mean((1 + np.sign(positives - scores[~truth])) / 2),
    }


def by_hand(truth, found, scores):
    """Scorers' values by name, given (images, classes) booleans and decision values."""
    classes = pd.DataFrame(map(counted, truth.T, found.T, scores.T))
    averages = {
        "macro": classes.mean(),
        "weighted": truth.sum(axis=0) @ classes / truth.sum(),
        "micro": counted(truth.ravel(), found.ravel(), scores.ravel()),
        "samples": pd.DataFrame(map(counted, truth, found, scores)).mean(),
    }
    values = {f"{name}_{how}": each[name] for how, each in averages.items() for name in classes}
    values |= {"accuracy": (truth == found).all(axis=1).mean(), **classes.mean()}
    return values | {"balanced_accuracy": values["recall"]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", ["names", "numbers", "array", "booleans", "table", "numbered"])
def test_every_scikit_learn_scorer_is_right_or_refuses(kind, n_classes):
    rng, is_table = np.random.default_rng(1), kind not in ("names", "numbers")
    label = rng.integers(n_classes, size=160)
    present = rng.random((160, n_classes)) < 0.4 if is_table else np.eye(n_classes)[label] > 0
    y = {
        "names": np.array([*"abc"])[label],
        "numbers": label,
        "array": present.astype(int),
        "booleans": present,
        "table": pd.DataFrame(present.astype(int), columns=[*"cba"][:n_classes]),
        "numbered": pd.DataFrame(present.astype(int), columns=range(1, n_classes + 1)),
    }[kind]
    model, test = fitted_and_test(present, y)
    truth, predicted, scores = present[80:], model.predict(test), model.decision_function(test)
    found = predicted == 1 if is_table else predicted[:, None] == model.classes_
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    expected = by_hand(truth, found, scores)
    if not is_table:
        own, said = truth.sum(axis=0), found.sum(axis=0)
        spread = np.sqrt((80**2 - own @ own) * (80**2 - said @ said))
        expected["matthews_corrcoef"] = (80 * (truth & found).sum() - own @ said) / spread
        expected["top_k_accuracy"] = np.mean((scores > scores[truth, None]).sum(axis=1) < 2)
    if not is_table and n_classes == 2:
        expected |= counted(truth[:, 1], found[:, 1], scores[:, 1])
        expected["positive_likelihood_ratio"] = (
            found[truth[:, 1], 1].mean() / found[truth[:, 0], 1].mean()
        )
    given = {}
    for name in get_scorer_names():
        if not any(other in name for other in OTHER_SCORERS):
            with contextlib.suppress(ValueError):
                given[name] = get_scorer(name)(model, test, y[80:])
    assert {"accuracy", "f1_macro", "precision_micro", "recall_weighted"} <= given.keys()
    assert given == pytest.approx({name: expected[name] for name in given})
    assert 0.2 < given["recall_macro"] < 1
    assert "roc_auc" in given or (n_classes == 3 and not is_table)


@pytest.mark.parametrize("name", ["cat", 0, 1])
def test_scorers_do_not_reverse_the_ranking_of_a_table_with_one_column(name):
    present = np.random.default_rng(1).random((160, 1)) < 0.4
    y = pd.DataFrame(present.astype(int), columns=[name])
    model, test = fitted_and_test(present, y)
    expected = counted(present[80:, 0], present[80:, 0], model.decision_function(test)[:, 0])
    for each, X in ((model, test), (model.classifier_, model.histograms(test))):
        for scorer in ("roc_auc", "average_precision"):
            assert get_scorer(scorer)(each, X, y[80:]) == pytest.approx(expected[scorer])
