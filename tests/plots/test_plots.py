import gc
import io
import re
import shutil
import weakref

import cv2
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from PIL import Image
from scipy.spatial.distance import pdist

import bowlab
from bowlab import Features, ImageSet, mosaic, outline, save_table, word_map
from bowlab.explorer.tabs import map as map_tab
from bowlab.plots.colours import BLUE, ORANGE, PALETTE, YELLOW, class_colour
from bowlab.plots.figure import _family_with
from tests.helpers import cut_patch

NAMES = ["<b>x</b>", "$a_b$", "=1+1", r"$\nonsense$", "_hidden", '"quoted", too', "é", "@SUM(1)"]


@pytest.fixture(scope="module")
def awkward(halves):
    features = halves[0].with_labels(np.array(NAMES)[halves[0].images.main_class])
    vocabulary = bowlab.KMeansWords(200).fit(features).vocabulary_
    vocabulary.names[0] = "<script>"
    return vocabulary


def texts(figure):
    return " ".join(" ".join(each.get_text().split()) for each in figure.findobj(Text))


def test_a_patch_is_the_square_at_its_place_and_scale():
    pixels = np.random.default_rng(0).integers(255, size=(90, 120, 3), dtype=np.uint8)
    features = Features(ImageSet([pixels]), np.eye(2), 0, [(59.5, 39.5)] * 2, 10, [0, np.pi / 2])
    np.testing.assert_array_equal(cut_patch(features, 0, 20), pixels[30:50, 50:70])
    np.testing.assert_array_equal(cut_patch(features, 1, 20), np.rot90(pixels[30:50, 50:70]))


def test_outlines_and_heat_lie_on_their_patches():
    images = ImageSet([np.eye(8), np.full((32, 64), 0.5)])
    features = Features(images, np.eye(3), [0, 1, 1], [(4, 4), (9.5, 15.5), (49.5, 15.5)], 5)
    picture = outline(features, [2], heat=[9, 1, -1])
    *contours, ((square,), _) = picture.polygons()
    assert [*square.min(axis=0), *square.max(axis=0)] == [45, 11, 55, 21]
    assert picture.image == 1
    assert [colour for _, colour in contours] == [ORANGE, ORANGE, BLUE, BLUE]
    for (ring,), colour in contours:
        middle = (ring.min(axis=0) + ring.max(axis=0)) / 2
        assert middle == pytest.approx([10 if colour == ORANGE else 50, 16], abs=0.5)


def test_heat_leaves_a_pictures_colours_visible():
    red = np.full((64, 64, 3), (200, 0, 0), np.uint8)
    features = Features(ImageSet([red]), np.eye(2), 0, [(15.5, 31.5), (47.5, 31.5)], 12)
    figure = outline(features, heat=[1, -1]).figure()
    figure.savefig(file := io.BytesIO(), dpi=100)
    pixels = np.asarray(Image.open(file), int)
    for x, y in (
        figure.axes[0].transData.transform([(16, 32), (48, 32), (32, 4)]) * 100 / figure.dpi
    ):
        r, g, b, _ = pixels[-round(y), round(x)]
        assert r > 2 * max(g, b)


def test_a_word_map_gives_each_word_its_own_colour(scenes):
    words, scene = bowlab.KMeansWords(12).fit(scenes[0]).vocabulary_, scenes[1].of_images(0)
    shown, found = word_map(words, scene), words.quantise(scene)
    layer = shown.pictures[0].layer
    x, y = (scene.positions * layer.shape[1] / scene.sizes()[0, 0]).astype(int).T
    colours = np.array([f"#{bytes(pixel).hex()}" for pixel in layer[y, x, :3]])
    assert len({*colours}) == len({*found}) == len({*zip(found, colours, strict=True)})
    assert shown.legend.words[0] == np.bincount(found).argmax()
    assert all({*colours[found == row.word]} == {row.colour} for row in shown.legend.rows)


def test_a_word_map_has_a_map_and_words_of_each_kind(toys):
    words = bowlab.BagOfWordsClassifier().fit(toys[::24]).vocabulary_
    shown = word_map(words, toys.paths[1])
    kinds = ["shape", "texture", "colour"]
    assert [picture.title.split()[1] for picture in shown.pictures] == kinds
    assert words.kinds[shown.legend.words].tolist() == np.repeat(kinds, 2).tolist()
    assert len({picture.layer.tobytes() for picture in shown.pictures}) == 3
    assert mosaic(words, [len(words) - 1]).rows[0].note.startswith("colour · ")


def test_a_caption_allows_for_class_sizes_and_follows_of_class():
    images = ImageSet([np.eye(32)] * 5, ["big"] * 4 + ["small"])
    counts = np.array([[1, 3]] * 4 + [[3, 1]])  # Of the two words, in each image.
    words = np.repeat(np.tile([0, 1], 5), counts.ravel())
    features = Features(images, words[:, None], np.repeat(range(5), 4), [(9, 9)] * 20, 4)
    vocabulary = bowlab.Vocabulary([[0], [1]], features=features)
    assert mosaic(vocabulary, 0).rows[0].note == "3.0× as common in “small” · in 5 pictures"
    assert mosaic(vocabulary, 0, of_class="big").rows[0].note.startswith("0.3× as common in “big”")


def test_the_map_puts_like_next_to_like(cpm):
    (grid,) = map_tab.parts(bowlab.explore(cpm).state)
    points = cpm.vocabulary_.features.descriptors[[tile.number for tile in grid.tiles]]

    def gap(order):
        return np.linalg.norm(np.diff(points[order].reshape(-1, grid.columns, 128), axis=1), axis=2)

    order = np.arange(len(points))
    assert gap(order).mean() < 0.88 * gap(np.random.default_rng(0).permutation(order)).mean()


def test_ten_classes_have_colours_that_can_be_told_apart():
    colours = [*map(to_rgb, [*PALETTE, ORANGE, BLUE, YELLOW])]
    lab = cv2.cvtColor(np.float32([colours]), cv2.COLOR_RGB2Lab)[0]
    assert np.hypot(lab[:, 1], lab[:, 2]).min() > 25
    assert pdist(lab)[:-3].min() > 35  # The last three pairs have no class in them.
    assert len({*map(class_colour, range(100))}) == 100


def test_a_row_says_what_it_holds_and_marks_each_class(cpm):
    found, (word,) = cpm.vocabulary_.occurrences, mosaic(cpm, "mixed", rows=1).words
    rows, html = found.members(word, varied=True)[:12], mosaic(cpm, [word]).html()
    images, top = found.table.loc[word, ["images", "top class"]]
    assert f"“{top}” · in {images} pictures" in html
    expected = [*map(class_colour, found.features.class_index[rows])]
    assert re.findall(r"background:(#\w+)", html) == expected


def test_a_mosaic_shows_one_word_or_any_patches_or_images(cpm, toys):
    def numbers(*arguments, **options):
        return [[tile.number for tile in row.tiles] for row in mosaic(*arguments, **options).rows]

    features, word = cpm.vocabulary_.features, cpm.vocabulary_.occurrences.sizes.argmax()
    assert {*numbers(cpm, word, rows=99)[0]} == {
        *np.flatnonzero(cpm.vocabulary_.assignments == word)
    }
    assert numbers(features, [5, 3]) == [[5, 3]]
    assert numbers(toys, {"a": [1], "b": np.arange(len(toys)) == 4}) == [[1], [4]]
    assert numbers({"a": toys[:2], "b": features.take(np.array([7]))}) == [[0, 1], [0]]
    assert [toys.labels[row].tolist() for row in numbers(toys, patches=2)] == [
        [name, name] for name in toys.classes
    ]
    assert mosaic(cpm, pd.Series({4: -1.0, 9: 2.0, 5: np.nan})).words == [9, 4]


def test_a_missing_or_changed_image_costs_only_its_own_tiles(toys, tmp_path):
    images = ImageSet([shutil.copy(path, tmp_path) for path in toys.paths[:4]]).pinned()
    assert mosaic(images).html().count("<img") == 4
    images.paths[0].unlink()
    images.paths[1].write_bytes(images.paths[2].read_bytes())
    html = mosaic(images).html()
    assert (html.count("<img"), html.count(">missing<"), html.count(">changed<")) == (2, 1, 1)
    assert "missing changed" in texts(mosaic(images).figure()).replace("  ", " ")


def test_drawing_keeps_no_vocabulary_or_features_alive(halves):
    words = bowlab.KMeansWords(5).fit(halves[0].sample(300)).vocabulary_
    mosaic(words).html()
    alive = [weakref.ref(words), weakref.ref(words.features)]
    del words
    gc.collect()
    assert [each() for each in alive] == [None, None]


def test_a_still_is_laid_out_with_no_style_sheet(cpm):
    still = mosaic(cpm, rows=1)._repr_html_()
    assert re.search(r'class="tiles" style="display:flex;[^"]*max-width', still)
    assert not re.search("<style|<button|data-action", still)


def test_a_mosaic_of_a_sample_says_so(halves, toys):
    whole = bowlab.KMeansWords(5).fit(halves[0]).vocabulary_
    some = whole.on(halves[0].sample(100)).counting(halves[0])
    assert "sample" not in mosaic(whole).html()
    expected = f"a sample of 100. The counts are of all {len(halves[0]):,}."
    assert expected in mosaic(some).html()
    assert expected in texts(mosaic(some, rows=1, patches=2).figure())
    assert "the first 2 of" in mosaic(toys, patches=2).html()


def test_an_export_names_its_model_data_and_threshold_and_marks_words_that_are_off(halves):
    model = bowlab.BagOfWordsClassifier(words=bowlab.CPMWords(0.4)).fit(halves[0]).without([3])
    text = texts(mosaic(model, [3, 4], patches=2).figure())
    images = halves[0].images
    assert f"at threshold 0.4, from {len(images)} pictures of {images.name}" in text
    assert "BagOfWordsClassifier(words=CPMWords(threshold=0.4))" in text.replace(" ", "")
    assert "#3 (switched off)" in text
    assert "#4 (switched off)" not in text


def test_names_stay_text_in_csv(awkward, tmp_path):
    save_table(awkward.table(), tmp_path / "words.csv")
    table = pd.read_csv(tmp_path / "words.csv", index_col="word")
    assert set(table["top class"]) == {f"'{name}" if name[0] in "=@" else name for name in NAMES}
    assert table["patches"].tolist() == awkward.table()["patches"].tolist()


def test_names_stay_text_in_figures_and_html(awkward, tmp_path):
    shown = mosaic(awkward, [0, *mosaic(awkward, "mixed", rows=2).words])
    shown.save(tmp_path / "words.svg")
    svg = (tmp_path / "words.svg").read_text(encoding="utf-8")
    assert "_hidden" in svg
    assert "DejaVuSans-Oblique" not in svg  # The font of mathematics.
    assert not re.search("<script|<b>x", shown._repr_html_())


def test_figures_save_in_three_formats(cpm, tmp_path):
    for suffix, start in ((".png", b"\x89PNG"), (".svg", b"<?xml"), (".PDF", b"%PDF")):
        mosaic(cpm, rows=1).save(tmp_path / f"words{suffix}")
        assert (tmp_path / f"words{suffix}").read_bytes().startswith(start)
    assert Image.open(tmp_path / "words.png").info["dpi"] == pytest.approx((300, 300), abs=0.1)
    mosaic(cpm, "largest").save(tmp_path / "full.png")  # Short rows make a narrower figure.
    assert Image.open(tmp_path / "full.png").width > 1200
    with pytest.raises(ValueError, match="suffix"):
        mosaic(cpm, rows=1).save(tmp_path / "words.doc")


def test_every_export_has_headings_and_stays_inside_its_frame(halves):
    model = bowlab.BagOfWordsClassifier(words=bowlab.CPMWords(0.4)).fit(halves[0])
    view = bowlab.explore(model, halves[1], cell=("owl", "owl"))
    view.rename(name := "a wheel or perhaps an eye, seen from rather close, in a car")
    expected = {
        "words": "Most typical of one class",
        "word": f"Word #{view.word} {name}",
        "image": f"{halves[1].images.title(view.case)} Outlined:",
        "map": "96 words",
        "history": "Joins at",
        "picture": "Its commonest words",
        "search": "The query",
        "predictions": "for “owl” against “owl”",
        "shortcuts": "count most",
        "curve": "cluster precision",
        "confusion": "mean class accuracy",
    }
    for what, text in expected.items():
        figure = view.figure(what)
        figure.draw_without_rendering()
        assert all(word in texts(figure) for word in [*text.split(), "0.4,", "toy"]), what
        assert (figure.get_tightbbox().size <= figure.get_size_inches() + 0.01).all(), what


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("suffix", [".png", ".pdf"])
def test_japanese_is_drawn_with_a_font_that_has_it(halves, tmp_path, suffix):
    if _family_with("車") == "DejaVu Sans":
        pytest.skip("no installed font has Japanese")
    words = bowlab.KMeansWords(5).fit(halves[0]).vocabulary_
    words.names[0] = "車のタイヤ"
    mosaic(words, [0]).save(tmp_path / f"word{suffix}")


def test_a_short_row_has_its_whole_width_for_its_tiles(toys):
    assert mosaic(toys, {"two": [0, 1], "three": [2, 3, 4]}).columns == 3
    assert mosaic(toys, range(30)).columns == 12
