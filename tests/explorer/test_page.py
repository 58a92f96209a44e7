"""The saved page, in Chromium with no network."""

import base64
import gzip
import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import bowlab
from bowlab.cli import main
from bowlab.runtime.files import CHECKOUT
from tests.browser import CHROMIUM, saved_page
from tests.helpers import cut_patch

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium or Chrome on PATH")
AWKWARD = "</script><b>x</b>"


@pytest.fixture(scope="module")
def view(halves):
    train, test = (
        half.with_labels([AWKWARD if name == "bus" else name for name in half.images.labels])
        for half in halves
    )
    model = bowlab.BagOfWordsClassifier(words=bowlab.CPMWords(0.4)).fit(train)
    view = bowlab.explore(model, test)
    view.rename(AWKWARD)
    return view


@pytest.fixture(scope="module")
def file(view, tmp_path_factory):
    view.save(file := tmp_path_factory.mktemp("page") / "page.html")
    return file


def whole_text(file):
    """The file, with its packed panes unpacked."""
    text = file.read_text(encoding="utf-8")
    return text + gzip.decompress(base64.b64decode(re.search("MOVES = '(.*?)'", text)[1])).decode()


def test_its_score_and_matrix_are_pythons_and_names_stay_text(view, file):
    test = view.state.judgement.features
    counts = bowlab.confusion(test.images.labels, view.model.predict(test))
    with saved_page(file) as page:
        expect(page.locator("dl")).to_contain_text(
            re.compile(rf"{view.model.score(test):.1%} \(.* to ")
        )
        cells = page.locator(".matrix td").all_inner_texts()
        assert [int(text or 0) for text in cells] == counts.to_numpy().ravel().tolist()
        page.get_by_title("owl as owl").click()
        expect(page.locator("#cell .tile")).to_have_count(int(counts.at["owl", "owl"]))
        page.locator("select").first.select_option("owl")
        expect(page.locator("#report")).to_contain_text(f"Hits: {counts.at['owl', 'owl']}")
        expect(page.locator("#word .heading").first).to_contain_text(AWKWARD)
        expect(page.locator("b", has_text=re.compile("^x$"))).to_have_count(0)


def test_the_keyboard_moves_through_every_cut_and_opens_its_words(view, file):
    with saved_page(file) as page:
        page.get_by_role("slider").press("Home")
        seen = {}
        for _ in range(45):
            text = page.locator(".counts").inner_text()
            seen[float(text.split("= ")[1])] = int(text.split()[0].replace(",", ""))
            page.keyboard.press("ArrowRight")
        assert 35 <= len(seen) <= 45
        assert seen == {t: len(view.vocabulary.cut(t)) for t in seen}
        for _ in range(25):
            page.keyboard.press("ArrowLeft")
        word = page.locator("#cut .label button").nth(2)
        word.press("Enter")
        expect(page.locator("#word .heading").first).to_contain_text(f"Word {word.inner_text()} at")
        expect(page.locator("#word .scene").first).to_be_visible()


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_it_fits_a_phone(file, theme):
    with saved_page(file, viewport={"width": 360, "height": 700}, color_scheme=theme) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        corner = Image.open(io.BytesIO(page.screenshot())).convert("L").getpixel((1, 1))
        assert (corner > 128) == (theme == "light")
        page.locator("#cut .tile").first.click()
        expect(page.locator("#word .tile").first).to_be_in_viewport()
        page.get_by_text("Close").click()
        expect(page.locator("#word")).to_be_hidden()


def test_it_holds_each_picture_once_and_no_path(file, toys):
    text = whole_text(file)
    pictures = re.findall(r"url\((data:image/webp.*?)\)", text)
    assert 0 < len({*pictures}) == len(pictures) <= len(toys)
    assert "image/jpeg" not in text
    assert str(toys.paths[0].parents[1]) not in text


def test_a_live_view_saves_with_its_controls_and_its_crops_are_the_patches(toys, tmp_path):
    features = bowlab.HessianLaplace(max_keypoints=4, oriented=True).extract(toys[:2])

    def draw(image, patch, n):
        return [f"{image} {patch} {n}", bowlab.mosaic(features.of_images(image), [patch])]

    view = bowlab.live(
        draw, image={"a": 0, "b": 1}, patch=lambda image: features.of_images(image), n=[5, 6]
    )
    view.save(tmp_path / "live.html")
    with saved_page(tmp_path / "live.html") as page:
        page.get_by_title("patch 2").press("Enter")
        page.get_by_role("slider").press("End")
        expect(page.locator(".picture")).to_contain_text("0 2 6")
        page.wait_for_function("[...document.images].every(image => image.complete)")
        crop = Image.open(io.BytesIO(page.locator(".crop").screenshot())).convert("RGB")
        pixels = np.ravel(crop.resize((20, 20))), cut_patch(features, 2, 20).ravel()
        assert np.corrcoef(*pixels)[0, 1] > 0.9
        page.locator("select").select_option("b")
        expect(page.locator(".picture")).to_contain_text("1 0 6")


@pytest.mark.parametrize("options", [[], ["--slider"]])
def test_a_report_puts_a_planted_shortcut_first(toys, tmp_path, capsys, options):
    for image in np.flatnonzero(np.isin(toys.labels, ["car", "fish", "owl"])):
        pixels = toys.read(image).pixels.copy()
        if toys.labels[image] == "fish":
            pixels[-20:] = 255 * (np.arange(pixels.shape[1]) // 12 % 2)[:, None]
        (folder := tmp_path / "photos" / toys.labels[image]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{image}.png")
    main(["report", str(tmp_path / "photos"), "--out", str(tmp_path / "report.html"), *options])
    assert "crops" in capsys.readouterr().out
    assert str(tmp_path) not in whole_text(tmp_path / "report.html")
    with saved_page(tmp_path / "report.html") as page:
        first = page.locator("section", has_text="look like shortcuts").locator(".row").first
        expect(first).to_contain_text("100% fish")
        for crop in first.locator(".crop > *").all():
            height = re.search(r",-([\d.]+)%", crop.get_attribute("style").replace(" ", ""))[1]
            assert float(height) > 80


def test_a_flat_folder_gets_a_report_with_a_slider(toys, tmp_path):
    main(["report", str(toys.paths[0].parent), "--out", str(tmp_path / "flat.html")])
    with saved_page(tmp_path / "flat.html") as page:
        page.get_by_role("slider").press("End")
        expect(page.locator(".counts")).to_contain_text(re.compile("^1 word at"))


def test_images_with_several_classes_get_ranked_cases(scene_model, scenes, tmp_path):
    bowlab.save_atlas(scene_model, tmp_path / "page.html", validation=scenes[1], rows=1)
    text = whole_text(tmp_path / "page.html")
    assert f"{scene_model.score(scenes[1]):.1%}" in text
    assert "lowest-ranked positives" in text


def test_the_demo_is_small_and_works():
    demo = CHECKOUT / "docs/demo.html"
    assert demo.stat().st_size < 1_000_000
    with saved_page(demo) as page:
        page.get_by_role("slider").press("End")
        expect(page.locator(".counts")).to_contain_text(re.compile("^1 word at"))
