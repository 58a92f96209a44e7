import gc

import ipywidgets
import numpy as np
import pytest

import bowlab
from bowlab import explore, live


def drawn(view):
    """Open every tab, and check that nothing went wrong."""
    for name in view.tabs:
        view.tab.value = name
        assert "error" not in view.errors.html, view.errors.html
    return view


def test_it_opens_on_good_words_beside_bad_ones(cpm):
    view = explore(cpm)
    assert view.vocabulary is cpm.vocabulary_
    good, bad = ([row.action[1] for row in each.rows] for each in view.rankings.mosaics())
    purity = view.vocabulary.table()["purity"]
    assert purity[good].min() > purity[bad].max()


def test_the_selected_word_follows_its_patch(cpm):
    view = explore(cpm, patch=7)
    for threshold in (0.6, 0.1, 5):
        view.threshold = threshold
        assert view.word == cpm.cut(threshold).assignments[7]
    assert len(drawn(view).vocabulary) == 1


def test_names_outlive_the_threshold(halves):
    words = bowlab.CPMWords(0.3).fit(halves[0])
    view = explore(words, patch=0)
    view.rename("first")
    view.threshold, view.patch = 0.5, 900
    view.rename("second")
    view.threshold = 5
    view.rename("everything")
    view.threshold = 0.3
    assert words.vocabulary_.names[words.vocabulary_.assignments[0]] == "first"


def test_a_spot_has_its_word_even_if_the_vocabulary_kept_only_a_sample(scenes):
    words = bowlab.KMeansWords(20, max_descriptors=300).fit(scenes[0])
    view = explore(words)
    whole = view.scene.features
    assert len(whole) == len(scenes[0]) // len(scenes[0].images)
    for row in (0, 50, 200):
        view.point_at(*whole.positions[row] + 1)
        assert view.word == words.vocabulary_.quantise(whole)[row]
        assert view.scene.features is whole


def test_heat_sums_to_the_explained_score(model, halves):
    view = drawn(explore(model, halves[1], cell=("owl", "owl"), threshold=0.7))
    why = bowlab.explain(model, halves[1].of_images(view.case), "owl")
    assert why.baseline + view.heat().sum() == pytest.approx(why.value)


def test_switching_words_off_leaves_the_original_alone(scene_model, scenes):
    view = drawn(explore(scene_model, scenes[1], case=2, of_class="owl", words_off=[*range(30)]))
    assert view.judgement.score == scene_model.without(range(30)).score(scenes[1])
    assert view.judgement.score != scene_model.score(scenes[1])
    view.words_off = []
    assert view.model is scene_model


def test_a_flat_folder_gets_words_and_a_message(toys):
    view = drawn(explore(bowlab.CPMWords(0.3).fit(bowlab.HessianLaplace().extract(toys.paths[:9]))))
    assert "no classes" in view.always[1].counts.html
    assert "<img" in view.rankings.panel.html
    assert "<img" in view.still()


def test_a_hundred_classes_stay_compact(halves):
    features = halves[0].of_images(slice(50)).sample(500)
    images = bowlab.ImageSet(features.images.paths * 2, np.arange(100))
    features = bowlab.Features(
        images, features.descriptors, np.arange(500) % 100, features.positions
    )
    model = bowlab.BagOfWordsClassifier(words=bowlab.KMeansWords(30), C=1).fit(features)
    view = drawn(explore(model, features, cell=(3, 3), of_class=99))
    assert view.tabs["Predictions"].panel.html.count("<tr>") == 16
    assert "<summary>100 classes" in view.rankings.panel.html


def test_bad_selections_raise_in_python_and_show_in_the_view(cpm):
    view = explore(cpm)
    for name, value in {"threshold": -1, "word": 10**6, "of_class": "yeti", "case": 0}.items():
        with pytest.raises(ValueError, match=r"(?i)threshold|word|yeti|validation"):
            setattr(view, name, value)
    view.act("word", 10**6)
    assert "must be a number" in view.errors.html
    view.act("word", 1)
    assert "error" not in view.errors.html


def test_every_picture_can_be_saved(model, halves, tmp_path):
    view = explore(model, halves[1], case=0)
    for what in ("words", "word", "image", "curve", "map", "confusion"):
        view.save(tmp_path / f"{what}.pdf", what)
    assert len({file.read_bytes() for file in tmp_path.iterdir()}) == 6


def test_moving_the_slider_keeps_nothing(cpm):
    def census():
        gc.collect()
        return sum(isinstance(o, ipywidgets.Widget | bowlab.Vocabulary) for o in gc.get_objects())

    view = explore(cpm, threshold=0.2)
    before = census()
    for threshold in np.linspace(0.1, 1, 30):
        view.threshold = threshold
    assert census() == before


def test_a_live_view_replaces_its_picture_and_shows_errors():
    view = live(lambda n, sign: f"<{sign}{6 // n}>", n=[0, 1, 2], sign=["+", "-"])
    view.controls["n"].value = 2
    assert view.picture.html == "<div>&lt;+3&gt;</div>"
    view.controls["n"].value = 0
    assert "ZeroDivisionError" in view.errors.html
