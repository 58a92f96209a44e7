import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bowlab
from bowlab import Features, ImageSet, mosaic, save_atlas, save_table
from bowlab.plots.colours import class_colour
from bowlab.plots.curves import bar_plot, confusion_plot
from bowlab.plots.patches import annotate, cut_patch
from bowlab.plots.report import write_report
from bowlab.plots.word_map import map_plot

NAMES = ["<b>x</b>", "$a_b$", "=1+1", r"$\nonsense$", "_hidden", '"quoted", too', "é", "@SUM(1)"]


@pytest.fixture(scope="module")
def awkward(halves):
    features = halves[0].with_labels(np.array(NAMES)[halves[0].images.main_class])
    vocabulary = bowlab.KMeansWords(200).fit(features).vocabulary_
    vocabulary.names[0] = "<script>"
    return vocabulary


def test_a_patch_is_the_square_at_its_place_and_scale():
    pixels = np.random.default_rng(0).integers(255, size=(90, 120, 3), dtype=np.uint8)
    features = Features(ImageSet([pixels]), np.eye(2), 0, [(59.5, 39.5)] * 2, 10, [0, np.pi / 2])
    np.testing.assert_array_equal(cut_patch(features, 0, 20), pixels[30:50, 50:70])
    np.testing.assert_array_equal(cut_patch(features, 1, 20), np.rot90(pixels[30:50, 50:70]))


def test_heat_is_orange_where_it_is_positive():
    scene = Features(ImageSet([np.full((32, 64), 0.5)]), np.eye(2), 0, [(10, 16), (50, 16)], 5)
    pixels = annotate(scene, np.empty(0, int), heat=np.array([1, -1])).astype(int)
    red_over_blue = pixels[165, [105, 305, 505], 0] - pixels[165, [105, 305, 505], 2]
    assert np.sign(red_over_blue).tolist() == [1, 0, -1]


def test_a_row_says_what_it_holds_and_marks_each_class(cpm):
    found = cpm.vocabulary_.occurrences
    word = found.rank("mixed")[0]
    rows, html = found.members(word, varied=True)[:12], mosaic(cpm, [word]).html()
    patches, images, classes = found.table.loc[word, ["patches", "images", "classes"]]
    assert f"{patches} patches, {images} images, {classes} classes" in html
    assert re.findall(r"solid (#\w+)", html) == [
        *map(class_colour, found.features.class_index[rows])
    ]


def test_names_stay_text_in_the_atlas(awkward, tmp_path):
    save_atlas(awkward, tmp_path / "atlas.html", rows=1, patches=2)
    page = (tmp_path / "atlas.html").read_text(encoding="utf-8")
    assert "Class &lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>x" not in page
    assert "<script" not in page
    assert {*re.findall(r'(?:src|href)="(#|\w+)', page)} == {"#", "data"}


def test_names_stay_text_in_csv(awkward, tmp_path):
    save_table(awkward.table(), tmp_path / "words.csv")
    table = pd.read_csv(tmp_path / "words.csv", index_col="word")
    assert set(table["top class"]) == {f"'{name}" if name[0] in "=@" else name for name in NAMES}
    assert table["patches"].tolist() == awkward.table()["patches"].tolist()


def test_names_stay_text_in_figures(awkward):
    square = pd.DataFrame(np.eye(8, dtype=int), NAMES, NAMES)
    plots = [mosaic(awkward, "mixed").figure(), map_plot(awkward), confusion_plot({"": square})]
    for plot in [*plots, bar_plot(square.iloc[:, :2], "rate")]:
        plot.savefig(svg := io.StringIO(), format="svg")
        assert "_hidden" in svg.getvalue()
        assert "DejaVuSans-Oblique" not in svg.getvalue()  # The font of mathematics.


def test_figures_save_in_three_formats(cpm, tmp_path):
    for suffix, start in ((".png", b"\x89PNG"), (".svg", b"<?xml"), (".PDF", b"%PDF")):
        mosaic(cpm, rows=2).save(tmp_path / f"words{suffix}")
        assert (tmp_path / f"words{suffix}").read_bytes().startswith(start)
    assert Image.open(tmp_path / "words.png").width > 1200
    with pytest.raises(ValueError, match="suffix"):
        mosaic(cpm).save(tmp_path / "words.doc")


def test_a_report_replaces_its_sections_and_keeps_other_text(tmp_path):
    def table(value):
        (frame := pd.DataFrame({"Words": [value]})).attrs["protocol"] = "a test"
        return frame

    page = write_report(
        [("Sizes", table(1000)), ("Fig. 1", bar_plot(table(1), "n"))], tmp_path / "results.md"
    )
    page.write_text(page.read_text() + "My own remark.\n")
    text = write_report([("Sizes", table(2000))], tmp_path / "results.md").read_text()
    assert ("| 2,000 |" in text, "1,000" in text, "My own remark." in text) == (True, False, True)
    assert (tmp_path / "figures/fig-1.png").exists()
