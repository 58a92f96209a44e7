import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bowlab
from bowlab import BagOfWordsClassifier, BagOfWordsTransformer, KMeansWords, compare, interval
from bowlab.models.scoring import held_out
from tests.helpers import features_of

WORDS = {"few": KMeansWords(4), "many": KMeansWords(150)}


def calls_to(monkeypatch, owner, name):
    """A list that gains the first argument of each call."""
    calls, original = [], getattr(owner, name)

    def counted(first, *others):
        calls.append(first)
        return original(first, *others)

    monkeypatch.setattr(owner, name, counted)
    return calls


def test_scores_equal_fitting_each_model_yourself(halves):
    images, sift = halves[0].images, bowlab.HessianLaplace()
    models = {
        "flat": BagOfWordsClassifier(sift, KMeansWords(40)),
        "pyramid": BagOfWordsClassifier(sift, KMeansWords(40), "chi2", pyramid=3, classifier="svm"),
        "dense": BagOfWordsClassifier(words=KMeansWords(40, max_iter=2)),
        "pipeline": make_pipeline(
            BagOfWordsTransformer(sift, KMeansWords(40)), LogisticRegression()
        ),
        "paths alone": DummyClassifier(),
    }
    table = compare(models, images, splits=2)
    for trial in table.trials.itertuples():
        train, test = images.split(seed=trial.split)
        predicted = clone(models[trial.method]).fit(train.paths, train.labels).predict(test.paths)
        rows = table.predictions.query("method == @trial.method and split == @trial.split")
        assert rows["predicted"].tolist() == predicted.tolist()
        assert trial.score == bowlab.mean_class_accuracy(test.labels, predicted)
    assert table["words"].tolist()[:4] == [40] * 4
    by_class = table.class_scores.groupby("method", sort=False)["score"].mean()
    np.testing.assert_allclose(by_class, table["score"])


def test_words_and_vocabularies_get_the_settings_given(halves):
    vocabulary = KMeansWords(30).fit(halves[0]).vocabulary_
    options = {"pyramid": 2, "classifier": "svm"}
    table = compare([KMeansWords(30), vocabulary], *halves, kernels=["chi2", "linear"], **options)
    alone = [
        BagOfWordsClassifier(None, vocabulary, kernel, **options).fit(halves[0]).score(halves[1])
        for kernel in ("chi2", "linear")
    ]
    assert table["score"].tolist() == alone * 2
    assert table["difference"].tolist() == [0] * 4
    own = vocabulary.assignments, halves[0].class_index, halves[0].image_index
    assert table["precision"][0] == bowlab.cluster_precision(*own)
    with pytest.raises(ValueError, match="keeps its own settings"):
        compare([BagOfWordsClassifier()], *halves, pyramid=2)


def test_words_of_different_kinds_meet_on_the_same_descriptors(halves):
    contest = [KMeansWords(30), bowlab.CPMWords(0.5)]
    on_images = compare(contest, halves[0].images, halves[1].images)
    assert on_images["score"].tolist() == compare(contest, *halves)["score"].tolist()


def test_the_evidence_is_splits_or_else_problems(halves):
    table = compare(WORDS, halves[0], splits=4)
    scores = table.trials.pivot(index="split", columns="method", values="score")
    expected = interval(scores["many"] - scores["few"], overlap=1)
    assert table["difference low"][1] == pytest.approx(expected.low, abs=0.01)
    table = compare(WORDS, list(halves), splits=2)
    scores = table.trials.pivot_table("score", "problem", "method")
    expected = interval(scores["many"] - scores["few"]).within(-1, 1)
    lead = table.estimate("many", "few")
    assert (lead.value, lead.low) == pytest.approx((expected.value, expected.low))
    assert lead.evidence == "2 problems"
    assert table.estimate("many", ["few", "many"]).value == pytest.approx(lead.value / 2)
    assert table.estimate("few", problem="toy objects (2)").evidence == "2 splits"


def test_one_split_gets_a_paired_interval(halves):
    models = {C: BagOfWordsClassifier(words=KMeansWords(40), C=C) for C in (1, 1.1)}
    table = compare(models, *halves)
    assert table.estimate(1.1, 1).evidence == "56 test images"
    assert 0 < table["difference high"][1] < 0.75 * (table["high"][1] - table["score"][1])
    assert table["protocol"][0] == "toy objects (56 images) → toy objects (56)"


def test_tables_of_labels_suit_any_estimator(scenes):
    other = OneVsRestClassifier(LogisticRegression())
    pipeline = make_pipeline(BagOfWordsTransformer(words=KMeansWords(30)), other)
    table = compare({"ours": KMeansWords(30), "theirs": pipeline}, *scenes)
    ours = BagOfWordsClassifier(words=KMeansWords(30)).fit(scenes[0]).score(scenes[1])
    assert table["score"][0] == ours
    assert ((table["low"] < table["score"]) & (table["score"] < table["high"])).all()
    owls = table.predictions.query("method == 'theirs' and `class` == 'owl'")
    expected = table.class_scores.set_index(["method", "class"]).at[("theirs", "owl"), "score"]
    assert bowlab.average_precision(owls["truth"], owls["output"]) == expected


def test_random_diagnoses_score_chance_once_people_are_groups():
    rng, person = np.random.default_rng(0), np.arange(240) // 6
    image = np.arange(2400) // 10
    looks = rng.normal(size=(40, 8))[person[image]] + rng.normal(0, 0.1, (2400, 8))
    diagnoses = rng.permutation(np.arange(40) % 2)[person]
    loose = features_of(looks, image, diagnoses)
    search = GridSearchCV(BagOfWordsClassifier(words=KMeansWords(40)), {"C": [1, 3]}, cv=2)
    models = {"plain": KMeansWords(60), "search": search}
    assert compare(models, loose, splits=2)["score"].min() > 0.8
    grouped = loose.with_labels(diagnoses, groups=person)
    assert compare(models, grouped, splits=4)["score"].max() < 0.65
    assert compare(models, grouped, splits=1).estimate("plain").evidence == "20 test groups"


def test_unfair_tests_are_refused(halves, toys):
    train, test = halves
    with pytest.raises(ValueError, match="among the training images"):
        compare(WORDS, toys, train.images)
    with pytest.raises(ValueError, match="a vocabulary was made from"):
        compare([KMeansWords(5).fit(train).vocabulary_], train)
    with pytest.raises(ValueError, match="never trained on"):
        compare(WORDS, train.of_images(slice(14)), test)
    with pytest.raises(ValueError, match="do not match"):
        compare([DummyClassifier()], train, bowlab.DoGSIFT().extract(test.images[:2]))
    with pytest.raises(ValueError, match="in both"):
        compare(WORDS, *(half.with_labels(half.images.labels, np.arange(56)) for half in halves))


def test_stray_copies_are_left_out_and_counted(halves):
    train, test = (half.images for half in halves)
    strayed = bowlab.ImageSet([*test.paths, *train.paths[:2]], [*test.labels, *train.labels[:2]])
    table = compare([bowlab.CPMWords(0.5)], train, strayed)
    assert table["score"][0] == compare([bowlab.CPMWords(0.5)], train, test)["score"][0]
    assert table["protocol"][0].endswith("(56); test images left out as copies of training ones: 2")


@pytest.mark.parametrize("name", [0, False, ""])
def test_any_name_can_be_the_baseline(name, halves):
    table = compare({"many": WORDS["many"], name: WORDS["few"]}, *halves, baseline=name)
    many, few = table["score"]
    assert table["difference"].tolist() == pytest.approx([many - few, 0])


def test_frozen_models_are_scored_as_they_are(model, halves):
    models = {"all": model, "few": model.without(range(20, len(model.vocabulary_)))}
    with pytest.raises(ValueError, match="FrozenEstimator"):
        compare({"few": make_pipeline(models["few"])}, *halves)
    frozen = {name: FrozenEstimator(each) for name, each in models.items()}
    scores = compare(frozen, *halves)["score"].tolist()
    assert scores == [each.score(halves[1]) for each in models.values()]
    assert scores[0] > scores[1]
    with pytest.raises(ValueError, match="frozen model was trained on"):
        compare(frozen, *halves[::-1])


def test_a_frozen_search_is_not_tested_on_its_training_images(halves):
    steps = make_pipeline(BagOfWordsTransformer(words=KMeansWords(5)), DummyClassifier())
    train, test = (half.images[::2] for half in halves)
    search = GridSearchCV(steps, {}, cv=2).fit(train, train.labels)
    with pytest.raises(ValueError, match="frozen model was trained on"):
        compare([FrozenEstimator(search)], test, train)


@pytest.mark.parametrize("cv", [None, 2, GroupKFold(2)])
def test_a_step_that_tunes_itself_gets_folds_of_whole_groups(cv, monkeypatch):
    rng, person = np.random.default_rng(0), np.arange(80) // 4
    features = features_of(rng.random((80, 3)), None, person % 2).with_labels(person % 2, person)
    tuned = LogisticRegressionCV(Cs=2, cv=cv)
    fitted = []
    monkeypatch.setattr(LogisticRegressionCV, "predict", lambda m, X: fitted.append(m) or [0] * 40)
    compare([make_pipeline(BagOfWordsTransformer(words=KMeansWords(5)), tuned)], features, splits=1)
    groups = features.images.split()[0].groups
    assert all(not {*groups[seen]} & {*groups[unseen]} for seen, unseen in fitted[0].cv)


def test_the_protocol_says_what_was_really_done():
    labels = np.repeat(["bus", "cat", "owl"], [12, 12, 4])
    images = features_of(np.eye(28), None, labels).images
    grouped = images.with_labels(labels, np.arange(28) // 4)

    def protocol(data, size):
        return compare([DummyClassifier()], data, splits=2, train_size=size)["protocol"][0]

    assert protocol(images, 0.5) == "images, 28 images, 2 splits into halves"
    assert protocol(images, 3).endswith("with 3 images a class for training")
    assert protocol(images, 6).endswith("3 to 6 images a class for training, not the 6 asked for")
    assert protocol(grouped, 2).endswith("not the 2 asked for; not tested: owl")
    assert "33% to 100% of each class for training, not the 25% asked" in protocol(grouped, 0.25)


def test_one_split_allows_for_the_luck_of_the_training_set(halves):
    train, test = halves[0].split(2)
    fixed = compare(WORDS, train, test).estimate("many")
    model = BagOfWordsClassifier(words=WORDS["many"]).fit(train)
    alone = held_out(test, train.images).estimate(model.predict(test))
    assert fixed.high - fixed.value == pytest.approx((alone.high - alone.value) * (56 / 16) ** 0.5)
    random = compare(WORDS, halves[0], splits=1, train_size=2).estimate("many")
    assert (random.low, random.high) == (fixed.low, fixed.high)
    assert fixed.verdict() == "holds"
    assert random.verdict() == (100 * random).verdict(below=100) == "cannot tell"


def test_shared_steps_are_computed_once(halves, empty_cache, monkeypatch):
    extracted = calls_to(monkeypatch, bowlab.HessianLaplace, "extract")
    built = calls_to(monkeypatch, KMeansWords, "build")
    sift, words = bowlab.HessianLaplace(), KMeansWords(30)
    models = [
        BagOfWordsClassifier(sift, words, pyramid=2),
        BagOfWordsClassifier(sift, bowlab.PrunedWords(words)),
        make_pipeline(BagOfWordsTransformer(sift, words), LogisticRegression()),
    ]
    compare(models, halves[0].images, splits=3)
    assert (len(extracted), len(built)) == (1, 3)


def test_an_interrupted_comparison_resumes(halves, empty_cache, monkeypatch):
    built, build = [], KMeansWords.build

    def counted(self, features):
        built.append(self.n_words)
        if len(built) == 4:
            raise KeyboardInterrupt
        return build(self, features)

    monkeypatch.setattr(KMeansWords, "build", counted)
    with pytest.raises(KeyboardInterrupt):
        compare(WORDS, halves[0], splits=2)
    first = compare(WORDS, halves[0], splits=2)
    pd.testing.assert_frame_equal(compare(WORDS, halves[0], splits=2), first)
    assert built == [4, 150, 4, 150, 150]
    compare(WORDS, halves[0].with_labels(halves[0].images.labels[::-1]), splits=1)
    assert len(built) == 7


def test_unseeded_and_user_written_code_is_never_served_from_the_cache(halves, monkeypatch):
    class Mine(bowlab.Words):
        def build(self, features):
            return bowlab.Vocabulary(features.descriptors[:size], features=features)

    first_bins = FunctionTransformer(lambda rows: rows[:, :size])
    steps = BagOfWordsTransformer(words=KMeansWords(30)), first_bins, bowlab.KernelRidge()
    tables = []
    for size in (2, 30):
        tables.append(compare([bowlab.PrunedWords(Mine()), make_pipeline(*steps)], *halves))
        assert tables[-1]["words"][0] == size
    assert tables[0]["score"][1] < tables[1]["score"][1]
    built = calls_to(monkeypatch, KMeansWords, "build")
    for _ in range(2):
        compare([KMeansWords(5, random_state=None)] * 2, *halves)
    assert len(built) == 4


@pytest.mark.parametrize("x", [None, "words"])
def test_the_plot_shows_the_tables_scores(x, halves, tmp_path):
    table = compare({"$k$ 4": KMeansWords(4), "$k$ 150": KMeansWords(150)}, *halves)
    plot = bowlab.plot_comparison(table, x)
    drawn = plot.axes[0].lines[0].get_data()[0 if x is None else 1]
    assert list(drawn) == table["score"].tolist()
    plot.save(tmp_path / "plot.svg")
