import pickle

import joblib
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import bowlab
from bowlab import BagOfWordsClassifier, BagOfWordsTransformer, KMeansWords, explain
from bowlab.models.explanation import explain_histogram, leaning, patch_contributions


def test_toy_accuracy_is_well_above_chance_and_below_perfect(model, halves):
    assert 0.5 < model.score(halves[1].images) < 1


def test_paths_arrays_features_and_pickles_predict_alike(model, halves):
    test = halves[1].of_images(slice(0, 56, 6))
    arrays = [test.images.read(i).pixels for i in range(len(test.images))]
    expected = model.decision_function(test)
    for images in (list(map(str, test.images.paths)), arrays, np.array(arrays)):
        np.testing.assert_array_equal(model.decision_function(images), expected)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).decision_function(arrays), expected
    )
    with pytest.raises(NotFittedError):
        clone(model).predict(arrays)


def test_scikit_learns_tools(toys):
    model = BagOfWordsClassifier(words=KMeansWords(100), C=3)
    assert cross_val_score(model, toys.paths, toys.labels, cv=2).mean() > 0.35
    search = GridSearchCV(model, {"words__n_words": [2, 100]}, cv=2).fit(toys.paths, toys.labels)
    assert search.best_params_ == {"words__n_words": 100}
    pipeline = make_pipeline(
        BagOfWordsTransformer(words=KMeansWords(100)), LinearSVC(C=100, dual=False)
    )
    assert cross_val_score(pipeline, toys.paths, toys.labels, cv=2).mean() > 0.35


def test_the_extractor_follows_features_and_vocabularies(scenes):
    from_features = BagOfWordsClassifier(words=KMeansWords(20), C=1).fit(scenes[0])
    from_words = BagOfWordsClassifier(words=from_features.vocabulary_, C=1).fit(scenes[0].images)
    expected = from_features.decision_function(scenes[1])
    np.testing.assert_array_equal(from_features.decision_function(scenes[1].images), expected)
    np.testing.assert_array_equal(from_words.decision_function(scenes[1].images), expected)


def test_a_table_of_labels_is_scored_by_name(scene_model, scenes):
    table, scores = scenes[1].images.labels, scene_model.decision_function(scenes[1])
    expected = np.mean(
        [bowlab.average_precision(table[c], s) for c, s in zip(table, scores.T, strict=True)]
    )
    assert scene_model.score(scenes[1], table.iloc[:, ::-1]) == pytest.approx(expected)


ALGORITHMS = [
    bowlab.CPMWords(),
    bowlab.RadiusWords(n_draws=200),
    bowlab.RefinedWords(),
    bowlab.PrunedWords(),
    bowlab.BottleneckWords(10),
    bowlab.AggregatedWords([KMeansWords(10)] * 3),
]


@pytest.mark.parametrize("words", ALGORITHMS, ids=lambda words: type(words).__name__)
def test_own_features_of_any_length_and_scale(words, toys):
    rng, images = np.random.default_rng(0), np.arange(2240) % 112
    looks = np.where(rng.random(2240) < 0.5, toys.main_class[images], rng.integers(8, 400, 2240))
    descriptors = 500 * (rng.normal(size=(400, 24))[looks] + rng.normal(0, 0.1, (2240, 24)))
    train, test = bowlab.Features(toys, descriptors, images, rng.uniform(0, 200, (2240, 2))).split()
    model = BagOfWordsClassifier(words=words, C=3).fit(train)
    assert model.score(test) > 0.4
    assert "data:image/jpeg" in bowlab.mosaic(model).html()
    with pytest.raises(ValueError, match="Pass Features"):
        model.predict(toys.paths)


@pytest.mark.parametrize("kernel", ["intersection", "linear"])
def test_the_svms_contributions_sum_to_its_decision_value(kernel, halves):
    model = BagOfWordsClassifier(None, KMeansWords(50), kernel, classifier="svm", C=3)
    image, (first, second) = halves[1].of_images(3), model.fit(halves[0]).classes_[:2]
    why = explain(model, image, second, versus=first)
    value = model.classifier_.machine_values(model.histograms(image))[0, 0]
    assert why.exact
    assert why.baseline + why.contributions.sum() == pytest.approx(value)
    assert explain(model, image, first, versus=second).value == pytest.approx(-value)


@pytest.mark.parametrize("n_classes", [2, 8])
def test_ridges_contributions_sum_to_its_decision_value(n_classes, halves):
    train = halves[0].of_images(halves[0].images.main_class < n_classes)
    model, image = BagOfWordsClassifier(words=KMeansWords(50)).fit(train), halves[1].of_images(3)
    value = np.ravel(model.decision_function(image))[0 if n_classes == 2 else 1]
    assert explain(model, image, "butterfly").contributions.sum() == pytest.approx(value)
    rivals = [label for label in model.classes_ if label != "butterfly"]
    contests = [explain(model, image, "butterfly", rival).value for rival in rivals]
    assert np.mean(contests) == pytest.approx(value)
    with pytest.raises(TypeError, match="write BagOfWordsClassifier"):
        explain(make_pipeline(model), image, "bus")


def test_patches_share_out_the_score_of_a_class_in_a_scene(scene_model, scenes):
    scene = scenes[1].of_images(0)
    why = explain(scene_model, scene, "fish")
    by_patch = patch_contributions(why, scene_model.vocabulary_.quantise(scene))
    assert why.baseline + by_patch.sum() == pytest.approx(
        scene_model.decision_function(scene)[0, 3]
    )


@pytest.mark.parametrize("kernel", ["chi2", "rbf"])
def test_other_kernels_give_the_fall_without_each_word(kernel, scenes):
    model = BagOfWordsClassifier(words=KMeansWords(12), kernel=kernel, pyramid=2, C=3).fit(
        scenes[0]
    )
    histogram = model.histograms(scenes[1].of_images(0))
    why = explain_histogram(model, histogram, "car")
    assert not why.exact
    assert why.value == pytest.approx(model.classifier_.machine_values(histogram)[0, 2])
    for word, fall in why.contributions.items():
        emptied = histogram.toarray() * (np.arange(histogram.shape[1]) % 12 != word)
        without = model.classifier_.machine_values(emptied)[0, 2]
        assert fall == pytest.approx(why.value - without, abs=1e-9)


def test_a_planted_shortcut_is_found_and_switched_off(toys):
    rng, images = np.random.default_rng(0), np.arange(28 * 20) % 28
    looks = np.where((images < 14) & (rng.random(560) < 0.3), 0, rng.integers(1, 10, 560))
    train, test = bowlab.Features(toys[:28], np.eye(10)[looks], images, np.zeros((560, 2))).split()
    model = BagOfWordsClassifier(bowlab.DoGSIFT(), bowlab.Vocabulary(np.eye(10)), C=10).fit(train)
    assert leaning(model, "bus").index[0] == 0
    assert model.without([0]).score(test) < 0.9 < model.score(test)


def test_features_and_labels_that_cannot_match_are_refused(model, halves):
    test = halves[1].images[::8]
    with pytest.raises(ValueError, match=r"DoGSIFT\(\) do not match"):
        model.score(bowlab.DoGSIFT().extract(test))
    with pytest.raises(ValueError, match="do not match"):
        BagOfWordsClassifier(bowlab.DenseSIFT()).fit(halves[0])
    with pytest.raises(ValueError, match="never match"):
        model.score(test, np.arange(len(test)))


def test_splitters_take_an_image_set_as_they_do_its_paths(toys):
    few, model = toys[:42], BagOfWordsClassifier(words=bowlab.KMeansWords(20), C=3)
    by_set, by_path = (cross_val_score(model, X, few.labels, cv=2) for X in (few, few.paths))
    assert by_set.tolist() == by_path.tolist()


def test_words_that_are_off_count_as_patches_that_were_never_found(scene_model, scenes):
    words = scene_model.vocabulary_.quantise(scenes[1])
    expected = scene_model.histograms(scenes[1].take(np.flatnonzero(words >= 20)))
    found = scene_model.without(range(20)).histograms(scenes[1])
    np.testing.assert_allclose(found.toarray(), expected.toarray())


def test_a_power_damps_the_counts_even_with_words_off(halves):
    model = BagOfWordsClassifier(words=KMeansWords(20), pyramid=2, power=0.5).fit(halves[0])
    kept = halves[1].take(np.flatnonzero(model.vocabulary_.quantise(halves[1]) > 0))
    roots = np.sqrt(model.vocabulary_.histograms(kept, pyramid=2).toarray())
    found = model.without([0]).histograms(halves[1]).toarray()
    np.testing.assert_allclose(found, roots / roots.sum(axis=1, keepdims=True))


def test_a_patch_can_count_for_several_of_its_nearest_words(halves):
    model = BagOfWordsClassifier(words=KMeansWords(20), pyramid=2, nearest=3).fit(halves[0])
    image = halves[1].of_images(0)
    words = cdist(image.descriptors, model.vocabulary_.centres).argsort(axis=1)[:, :3]
    whole, *cells = model.histograms(image).toarray().reshape(5, 20)
    np.testing.assert_allclose(2 * whole, np.bincount(words.ravel(), minlength=20) / words.size)
    np.testing.assert_allclose(sum(cells), whole)


def test_words_stay_off_unless_others_are_to_be_off_instead(model):
    assert model.without([1]).without([2]).words_off_ == [1, 2]
    assert model.without([1]).without([2], instead=True).words_off_ == [2]


def test_a_ready_vocabulary_is_shown_with_the_models_classes(cpm, halves):
    numbered = halves[0].with_labels(halves[0].images.main_class)
    model = BagOfWordsClassifier(words=cpm.vocabulary_, C=3).fit(numbered)
    np.testing.assert_array_equal(model.vocabulary_.centres, cpm.vocabulary_.centres)
    assert set(model.vocabulary_.table()["top class"].dropna()) == set(range(8))


def test_the_svm_alone_reads_a_table_of_ones_and_zeros(model):
    present = model.training_images_.membership
    svm = bowlab.KernelSVM(C=100).fit(model.histograms_, present.astype(int))
    np.testing.assert_array_equal(svm.predict(model.histograms_) > 0, present)
    assert svm.score(model.histograms_, present.astype(int)) == 1


def test_switching_words_off_equals_training_without_their_patches(scene_model, scenes):
    vocabulary, C = scene_model.vocabulary_, scene_model.C
    train, test = (part.take(np.flatnonzero(vocabulary.quantise(part) >= 5)) for part in scenes)
    anew = BagOfWordsClassifier(words=vocabulary, pyramid=2, C=C).fit(train)
    scores = [anew.decision_function(test), scene_model.without(range(5)).decision_function(test)]
    np.testing.assert_allclose(*(each - each.mean(axis=0) for each in scores), atol=1e-9)


def test_the_default_is_dense_and_naming_cpm_keeps_its_keypoints_and_slider(toys):
    train, test = toys.split()
    default = BagOfWordsClassifier().fit(train)
    named = BagOfWordsClassifier(words=bowlab.CPMWords()).fit(train)
    old = BagOfWordsClassifier(bowlab.HessianLaplace(), bowlab.CPMWords(), classifier="svm")
    assert default.score(test) > old.fit(train).score(test)
    assert (type(named.extractor_), named.pyramid_) == (bowlab.HessianLaplace, 1)
    assert named.vocabulary_.tree is not None


def test_the_default_uses_the_places_of_objects_that_keep_them(toys):
    owls = toys[toys.labels == "owl"]
    upright = [owls.read(i).pixels for i in range(14)]
    labels = np.arange(28) % 2
    placed = [np.pad(upright[i // 2], [(0, 0), (240 * c, 240 - 240 * c), (0, 0)]) for i, c in
              enumerate(labels)]  # fmt: skip
    assert BagOfWordsClassifier().fit(placed, labels).pyramid_ > 1


def test_the_default_takes_two_plain_pictures():
    ramp = np.linspace(0, 1, 90) * np.ones((90, 1))
    model = BagOfWordsClassifier().fit([ramp, ramp.T], ["across", "down"])
    assert model.predict([ramp.T**2]).tolist() == ["down"]


@pytest.mark.parametrize("words", [bowlab.CPMWords(0.3), KMeansWords(100)], ids=repr)
def test_ten_times_the_images_of_one_class_do_not_erase_another(words):
    features = bowlab.HessianLaplace().extract(bowlab.make_toy_objects()[72:180])
    test = features.of_images([*range(30, 36), *range(42, 72), *range(78, 108)])
    scores = [
        BagOfWordsClassifier(words=words)
        .fit(features.of_images([*range(n), 36, 37, 38, 72, 73, 74]))
        .score(test)
        for n in (3, 30)
    ]
    assert scores[1] > scores[0] - 0.1


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize(
    "step", ["algorithms.cpm.words.find_peak", "classify.ridge.linalg.cho_solve"]
)
def test_a_failed_fit_changes_nothing(step, error, halves, monkeypatch):
    def fail(*arguments, **options):
        raise error

    model = BagOfWordsClassifier(words=bowlab.CPMWords(0.3)).fit(halves[0])
    words, machine = model.words_, model.classifier_
    before = [dict(vars(each)) for each in (model, words, machine)]
    monkeypatch.setattr(f"bowlab.{step}", fail)
    with pytest.raises(error):
        model.set_params(words__threshold=None, pyramid=2).fit(halves[1])
    with pytest.raises(error):
        if "cpm" in step:
            words.set_params(threshold=None).fit(halves[1])
        machine.fit(np.eye(3), [1, 2, 3])
    for each, state in zip((model, words, machine), before, strict=True):
        assert all(value is state[name] for name, value in vars(each).items() if name[-1] == "_")


def test_a_model_keeps_its_own_copy_of_its_inputs(halves):
    train, test = halves[0].of_images(slice(14)), halves[1].of_images(slice(14))
    pictures, labels = [train.images.read(i).pixels.copy() for i in range(14)], train.images.labels
    own = bowlab.Features(
        bowlab.ImageSet(pictures, labels), train.descriptors, train.image_index, train.positions
    )
    centres = train.descriptors[:50].copy()
    models = [
        BagOfWordsClassifier(words=words).fit(own)
        for words in (KMeansWords(50), bowlab.Vocabulary(centres))
    ]

    def state(model):
        patches = model.vocabulary_.features
        held = patches.descriptors, patches.images.paths, patches.images.labels
        return joblib.hash([model.without([0]).decision_function(test), held])

    before = list(map(state, models))
    for array in (pictures[0], centres, own.descriptors):
        array[:] = 0
    own.images.labels[:] = own.images.labels[::-1].copy()
    assert list(map(state, models)) == before


def test_classes_and_groups_that_make_a_score_meaningless_are_refused(model, halves):
    with pytest.raises(ValueError, match=r"Owl.*never trained on"):
        model.score(halves[1], np.char.title(halves[1].images.labels))
    small = BagOfWordsClassifier(bowlab.HessianLaplace(), KMeansWords(20))
    with pytest.raises(ValueError, match="give y too"):
        cross_val_score(small, halves[0].images, cv=2, error_score="raise")
    train, test = (half.with_labels(half.images.labels, np.arange(56)) for half in halves)
    assert small.fit(train).score(train) > 0.2
    with pytest.raises(ValueError, match="Group 0 is in both"):
        small.score(test)


def test_every_door_refuses_another_extractors_features_and_none_its_own(halves):
    images, made = halves[0].images[::7], bowlab.DenseSIFT([16, 24], np.int64(24))
    vocabulary = KMeansWords(9).fit(made.extract(images)).vocabulary_
    same, other = (bowlab.DenseSIFT((16, size), 24).extract(images) for size in (24, 32))
    doors = [
        vocabulary.quantise,
        vocabulary.histograms,
        vocabulary.on,
        lambda features: vocabulary.nearest(features, 2),
        BagOfWordsClassifier(words=vocabulary).fit,
        BagOfWordsTransformer(made, KMeansWords(9)).fit,
        BagOfWordsTransformer(words=vocabulary).fit(images).transform,
        lambda features: BagOfWordsClassifier(features.extractor, vocabulary).fit(images),
    ]
    for door in doors:
        door(same)
        with pytest.raises(ValueError, match="do not match"):
            door(other)


def test_a_model_can_be_trained_again_on_another_cut(model, halves):
    direct = clone(model).set_params(words__threshold=0.6).fit(halves[0])
    again = model.with_vocabulary(model.vocabulary_.cut(0.6))
    np.testing.assert_allclose(*(m.decision_function(halves[1]) for m in (again, direct)))


def test_leaning_says_what_it_needs(cpm):
    with pytest.raises(TypeError, match="needs a BagOfWordsClassifier, not a CPMWords"):
        leaning(cpm, "owl")
