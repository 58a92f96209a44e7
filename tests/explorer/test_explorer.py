import gc
import html
import itertools
import json
import re
import shutil
import subprocess
import sys
import weakref

import ipywidgets
import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

import bowlab
from bowlab import explore
from bowlab.explorer.tabs import words as words_tab
from tests.models.test_kinds import Redness


def screen(view):
    return view.drawing["html"]


def every_tab(view):
    for tab in view.state.tabs:
        view.tab = tab
        assert "<img" in view._repr_mimebundle_()[0]["text/html"]
    return view


def test_it_opens_on_good_words_of_each_class_beside_bad_ones(cpm):
    view = explore(cpm)
    assert view.vocabulary is cpm.vocabulary_
    good, bad = (each.words for each in words_tab.parts(view.state))
    table = view.vocabulary.table()
    assert table["purity"][good].min() > table["purity"][bad].max()
    assert table["top class"][good].nunique() == len(good)


def test_the_selected_word_follows_its_patch(cpm):
    view = explore(cpm, patch=7)
    for threshold in (0.6, 0.1, 5):
        view.threshold = threshold
        assert view.word == cpm.cut(threshold).assignments[7]
    assert len(every_tab(view).vocabulary) == 1


def test_the_order_of_keywords_does_not_matter(model, halves):
    word = int(model.vocabulary_.cut(0.8).occurrences.sizes.argmax())
    wanted = {"threshold": 0.8, "word": word, "page": 1, "cell": ("owl", "owl")}
    for order in itertools.permutations(wanted):
        if order[0] != "threshold":
            view = explore(model, halves[1], **{name: wanted[name] for name in order})
            assert {name: getattr(view, name) for name in wanted} == wanted


def test_observers_hear_of_each_attribute_that_changes(cpm):
    view, heard = explore(cpm, patch=7), {}
    view.observe(lambda change: heard.update({change.name: change.new}))
    view.threshold = 0.7
    assert heard == {
        "threshold": 0.7,
        "vocabulary": view.vocabulary,
        "word": view.word,
        "n_words": len(view.vocabulary),
    }


def test_attributes_link_both_ways_to_other_widgets(cpm):
    view, other, slider = explore(cpm), explore(cpm), ipywidgets.FloatSlider(0.5)
    ipywidgets.link((slider, "value"), (view, "threshold"))
    ipywidgets.link((view, "patch"), (other, "patch"))
    assert view.threshold == 0.5
    view.act("at", [0.6])
    other.act("with_patch", [11])
    assert (slider.value, view.patch) == (0.6, 11)
    view.close()
    slider.value = 0.7  # The link outlives the view, and must do no harm.


def test_closing_frees_the_model_whatever_was_looked_at(halves):
    model = bowlab.BagOfWordsClassifier(words=bowlab.CPMWords(0.5), C=1).fit(halves[0].sample(900))
    view = every_tab(explore(model, halves[1], case=0, threshold=0.6, words_off=[1]))
    alive = [*map(weakref.ref, (model, model.vocabulary_, view.state.features, view.vocabulary))]
    view.close()
    del model
    gc.collect()
    assert [each() for each in alive] == [None] * 4


def test_copies_are_left_out_of_the_score_and_cases_keep_their_numbers(model, halves):
    train, test = (half.images for half in halves)
    mixed = bowlab.ImageSet([*train.paths[:3], *test.paths], [*train.labels[:3], *test.labels])
    view = explore(model, mixed, case=5)
    assert f"{model.score(test):.1%}" in screen(view)
    assert "3 test images were left out" in screen(view)
    assert (view.case, view.image) == (5, mixed.paths[5])
    with pytest.raises(ValueError, match="copies a training image"):
        view.case = 1


def test_words_that_knew_the_labels_are_tested_on_new_pictures_or_not_at_all(halves):
    model = bowlab.BagOfWordsClassifier(words=bowlab.CPMWords(), C=1).fit(halves[0])
    assert explore(model, halves[1]).tab == "Classes"
    view = explore(model)
    assert view.tab == "Words"
    view.tab = "Classes"
    assert "only new pictures" in screen(view)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("threshold", -1), ("threshold", None), ("word", 10**6), ("word", 1.5), ("patch", -1)],
        *[("page", 99), ("page", -1), ("words", [10**6]), ("of_class", "yeti"), ("case", 10**6)],
        *[("cell", ("owl", "yeti")), ("cell", "ab"), ("words_off", [-1]), ("ranking", "best")],
        *[("contrast", pd.Series([1], [10**6])), ("tab", "Nothing"), ("image", 10**6)],
    ],
)
def test_an_impossible_value_is_refused_and_changes_nothing(model, halves, name, value):
    view = explore(model, halves[1].of_images(slice(0, None, 7)))
    before = view.state
    with pytest.raises(ValueError):
        setattr(view, name, value)
    assert view.state is before


def test_slips_get_a_message_that_says_what_to_write(halves, cpm):
    with pytest.raises(TypeError, match=r"KMeansWords\(300\).fit\(features\)"):
        explore(halves[0])
    with pytest.raises(TypeError, match=r"\.fit\("):
        explore(bowlab.CPMWords())
    with pytest.raises(TypeError, match="image=picture"):
        explore(cpm, halves[1])
    with pytest.raises(ValueError, match=r"explore\(model, validation\)"):
        explore(cpm, case=0)


@pytest.mark.parametrize("kind", ["tree", "scenes"])
def test_any_sequence_of_gestures_on_the_screen_leaves_a_sound_state(kind, request, halves, scenes):
    model = request.getfixturevalue("model" if kind == "tree" else "scene_model")
    view, rng = explore(model, (halves if kind == "tree" else scenes)[1]), np.random.default_rng(0)
    more = {
        "pick_class": lambda: [int(rng.integers(4))],
        "pick_ranking": lambda: [int(rng.integers(6))],
        "click": lambda: rng.random(2).tolist(),
        "drag": lambda: rng.random(4).tolist(),
    }
    for _ in range(50):
        offered = {}
        for action, values in re.findall(
            r'action="(\w+)" data-value="([^"]*)"(?! dis)', screen(view)
        ):
            offered.setdefault(action, []).append(json.loads(html.unescape(values)))
        offered.pop("name_word")
        offered.pop("with_n_words", None)
        offered |= {"drag": offered["click"], "with_tab ": offered["with_tab"]}
        action = rng.choice(sorted(offered))
        values = offered[action][rng.integers(len(offered[action]))] + more.get(action, list)()
        view.act(action.strip(), values or [rng.uniform(0, 1.4)] * (action == "at"))
        if view.patch is not None:
            assert view.vocabulary.occurrences.words[view.patch] == view.word
        assert f"Word #{view.word}" in screen(view)


def test_a_spot_has_its_word_even_if_the_vocabulary_kept_only_a_sample(scenes):
    words = bowlab.KMeansWords(20, max_descriptors=300).fit(scenes[0])
    view = explore(words)
    whole = view.state.shown.scene.features
    assert len(whole) == len(scenes[0]) // len(scenes[0].images)
    for row in (0, 50, 200):
        view.point_at(*whole.positions[row] + 1)
        assert view.word == words.vocabulary_.quantise(whole)[row]
        assert view.state.shown.scene.features is whole


def test_a_verdict_is_the_models_own(model, halves):
    view = explore(model, halves[1], cell=("owl", "owl"), threshold=0.7)
    why = bowlab.explain(model, halves[1].of_images(view.case), "owl")
    assert f"against the other classes is {why.value:+.3f}" in screen(view)
    for image in (3, halves[1].images.paths[9]):
        view.image = image
        path = halves[0].images.paths[image] if image == 3 else image
        assert f"answer is <b>{model.predict([path])[0]}</b>" in screen(view)


def test_the_default_models_scores_are_its_own_with_words_on_and_off(toys):
    train, test = toys[::3].split()
    model = bowlab.BagOfWordsClassifier().fit(train)
    for off in ([], range(0, 100, 3)):
        view, own = explore(model, test, words_off=off, image=test.paths[0]), model.without(off)
        assert view.state.judgement.output.tolist() == own.predict(test).tolist()
        view.tab = "Predictions"
        assert f"is {bowlab.explain(own, test[0], own.predict(test[0])[0]).value:+.3f}" in screen(
            view
        )


def test_a_loaded_model_with_an_extractor_of_ones_own_has_every_tab_and_every_kind(toys, tmp_path):
    train, test = toys[::4].split()
    extractors = [bowlab.DenseSIFT(step=24), Redness()]
    bowlab.BagOfWordsClassifier(extractors, bowlab.KMeansWords(8)).fit(train).save(
        tmp_path / "m.npz"
    )
    model = bowlab.load(tmp_path / "m.npz")
    view = every_tab(explore(model, test, case=0))
    view.tab = "Predictions"
    assert all(f"% {kind} (" in screen(view) for kind in model.vocabulary_.kinds.unique())
    for word in (0, 15):
        view.word, view.image = word, test.paths[1]
        view.point_at(100, 100)
        assert model.vocabulary_.kinds[view.word] == model.vocabulary_.kinds[word]
        view.act("drag", ["opened", 0.2, 0.2, 0.8, 0.8])
        assert "best match of the box" in screen(view)


def test_switching_words_off_leaves_the_original_alone(scene_model, scenes):
    view = every_tab(explore(scene_model, scenes[1], case=2, of_class="owl", words_off=range(30)))
    assert view.state.judgement.score == scene_model.without(range(30)).score(scenes[1])
    assert view.state.judgement.score != scene_model.score(scenes[1])
    view.words_off = []
    assert view.model is scene_model


def test_the_refitted_model_has_the_vocabulary_on_show(halves, tmp_path):
    model = bowlab.BagOfWordsClassifier(words=bowlab.CPMWords(0.5)).fit(halves[0])
    view = explore(model, patch=0)
    assert view.refit() is model
    view.words_off = [view.word]
    view.threshold = 0.4
    view.rename("kept")
    view.refit().save(tmp_path / "model.npz")
    again = bowlab.load(tmp_path / "model.npz")
    pd.testing.assert_frame_equal(again.vocabulary_.table(), view.vocabulary.table())
    assert view.word in again.words_off_
    assert "kept" in screen(explore(again, patch=0))


def test_scores_of_ones_own_follow_the_threshold(cpm):
    found = cpm.vocabulary_.occurrences
    height = pd.Series(found.features.positions[:, 1], name="y").groupby(found.words).mean()
    view = explore(cpm, ranking=height)
    assert words_tab.parts(view.state)[0].words[0] == height.idxmax()
    view.threshold = 0.6
    expected = pd.Series(found.features.positions[:, 1]).groupby(view.vocabulary.assignments).mean()
    assert words_tab.parts(view.state)[0].words[0] == expected.idxmax()
    assert "Highest y" in screen(view)


def test_words_of_ones_own_with_a_linkage_get_the_slider_and_the_history(halves):
    class Ward(bowlab.Words):
        def build(self, features):
            self.linkage_, self.threshold_ = linkage(features.descriptors, "ward"), 1.0
            clusters = fcluster(self.linkage_, self.threshold_, "distance")
            return bowlab.Vocabulary.from_clusters(features, clusters)

    view = explore(Ward().fit(halves[0].sample(400)), threshold=2, tab="History")
    assert 'type="range"' in screen(view)
    assert "Leaves below" in screen(view)


def test_a_flat_folder_gets_words_and_a_message(toys):
    view = explore(bowlab.CPMWords(0.3).fit(bowlab.HessianLaplace().extract(toys.paths[:9])))
    assert "no classes" in screen(view)
    assert "representative" not in screen(view)
    every_tab(view)


def test_a_blank_picture_can_be_opened(model, halves):
    with pytest.warns(UserWarning, match="no descriptors"):
        view = explore(model, halves[1], image=np.zeros((40, 40)))
    for tab in view.state.tabs:
        view.tab = tab
        view.act("drag", ["opened", 0, 0, 1, 1])


def test_missing_images_cost_only_their_own_tiles(toys, tmp_path):
    paths = [shutil.copy(path, tmp_path) for path in toys.paths[::7]]
    view = explore(bowlab.CPMWords(0.5).fit(bowlab.HessianLaplace().extract(paths)))
    view.state.shown.scene.features.images.paths[0].unlink()
    view.enlarged = True
    assert "This image is missing" in screen(view)
    assert ">missing<" in screen(view)
    for tab in view.state.tabs:
        view.tab = tab
    view.save(tmp_path / "page.html")
    view.save(tmp_path / "image.png", "image")


def test_a_hundred_classes_stay_compact(halves):
    features = halves[0].of_images(slice(50)).sample(500)
    images = bowlab.ImageSet(features.images.paths * 2, np.arange(100))
    index = np.arange(500) % 100
    features = bowlab.Features(images, features.descriptors, index, features.positions)
    model = bowlab.BagOfWordsClassifier(words=bowlab.KMeansWords(30), C=1).fit(features)
    view = explore(model, features, cell=(3, 3), of_class=99, tab="Words")
    assert "<summary>100 classes" in screen(view)
    view.tab = "Predictions"
    assert screen(view).count("<tr>") == 16


def test_moving_the_slider_keeps_a_bounded_number_of_cuts(cpm):
    def census():
        for threshold in np.linspace(0.1, 0.9, 20):
            view.threshold = threshold
        gc.collect()
        return sum(isinstance(each, bowlab.Vocabulary) for each in gc.get_objects())

    view = explore(cpm)
    assert census() >= census()


def test_the_first_picture_does_not_wait_for_matplotlib():
    code = (
        "import sys, numpy, bowlab\n"
        "features = bowlab.DenseSIFT().extract([numpy.eye(64)])\n"
        "bowlab.explore(bowlab.CPMWords(0.3).fit(features))._repr_mimebundle_()\n"
        "assert 'matplotlib.figure' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
