"""The saved page, in Chromium with no network."""

import base64
import gzip
import io
import re
import shutil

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
LAPTOP = {"width": 1366, "height": 650}  # What a browser leaves of 768 rows.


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


def shot(element):
    return Image.open(io.BytesIO(element.screenshot())).convert("RGB")


def whole_text(file):
    """The file, with its packed panes unpacked."""
    text = file.read_text(encoding="utf-8")
    return text + gzip.decompress(base64.b64decode(re.search("MOVES = '(.*?)'", text)[1])).decode()


def test_it_opens_with_three_true_sentences_and_then_what_tells_classes_apart(view, file, halves):
    train, test = halves[0].images, view.state.judgement.held.data
    counts = bowlab.confusion(test.images.labels, view.model.predict(test))
    mistakes = {(a, b): counts.at[a, b] for a in counts for b in counts if a != b}
    (true, answer), n = max(mistakes.items(), key=lambda item: item[1])
    with saved_page(file) as page:
        what, score, mistake = page.locator(".summary").inner_text().split(". ")
        assert f"{len(train) + len(test.images)} pictures" in what
        assert f"in 8 classes: {AWKWARD}, butterfly" in what
        assert f"right {view.model.score(test):.0%} of the time" in score
        assert "guessing would be right 12% of the time" in score
        assert f"“{true}” for “{answer}”, which it did for {n} of" in mistake
        expect(page.locator("h2").first).to_have_text("What tells the classes apart")
        story = page.locator("main").inner_text().lower()
        for term in ("patches", "threshold", "evidence", "false alarms"):
            paragraph = page.locator("p", has=page.locator("dfn", has_text=term)).inner_text()
            assert term not in story[: story.index(paragraph.lower())], term


def test_its_matrix_is_pythons_and_names_stay_text(view, file):
    test = view.state.judgement.held.data
    counts = bowlab.confusion(test.images.labels, view.model.predict(test))
    with saved_page(file) as page:
        expect(page.locator("dl")).to_contain_text(
            re.compile(rf"{view.model.score(test):.1%} \(.* to ")
        )
        cells = page.locator(".matrix td").all_inner_texts()
        assert [int(text or 0) for text in cells] == counts.to_numpy().ravel().tolist()
        page.get_by_title("owl taken for owl").click()
        expect(page.locator("#cell .tile")).to_have_count(int(counts.at["owl", "owl"]))
        expect(page.locator(".matrix .chosen")).to_have_attribute("title", "owl taken for owl")
        page.locator("select").first.select_option("owl")
        expect(page.locator("#report")).to_contain_text(f"Hits: {counts.at['owl', 'owl']}")
        expect(page.locator("#word .heading").first).to_contain_text(AWKWARD)
        expect(page.locator("b", has_text=re.compile("^x$"))).to_have_count(0)
        for section in ("#report", ".classes"):
            word = page.locator(f"{section} .label button").last
            word.click()
            expect(page.locator("#word .heading").first).to_contain_text(f"{word.inner_text()} at")


def test_without_scripts_it_shows_its_first_state_and_says_what_is_missing(file):
    with saved_page(file) as page:
        expect(page.get_by_text("does not run scripts")).to_be_hidden()
        preview = page.context.browser.new_page(offline=True, java_script_enabled=False)
        preview.goto(file.as_uri())
        expect(preview.get_by_text("does not run scripts")).to_be_in_viewport()
        for part in (".gallery .crop", "#cut .crop", "#word .scene"):
            with_scripts, without = (
                np.ravel(shot(each.locator(part).first).resize((20, 20)))
                for each in (page, preview)
            )
            assert np.corrcoef(with_scripts, without)[0, 1] > 0.95


def test_it_marks_words_that_are_off_and_counts_the_copies_left_out(toys, halves, tmp_path):
    train, test = (half.images for half in halves)
    model = bowlab.BagOfWordsClassifier(words=bowlab.KMeansWords(40)).fit(halves[0])
    best = bowlab.mosaic(model, rows=1).words[0]
    model = model.without([best])
    copied = bowlab.ImageSet([*test.paths, *train.paths[:3]], [*test.labels, *train.labels[:3]])
    bowlab.save_atlas(model, tmp_path / "page.html", validation=copied, rows=1)
    with saved_page(tmp_path / "page.html") as page:
        expect(page.locator("header")).to_contain_text("3 test images were left out")
        expect(page.locator("header")).to_contain_text("ignores 1 word")
        expect(page.locator("dl")).to_contain_text(f"{model.score(halves[1]):.1%}")
        for section in ("#cut", "#off"):
            page.locator(section).get_by_text(f"#{best} (switched off)").first.click()
            expect(page.locator("#word")).to_contain_text("switched off")


def test_a_picture_that_has_gone_costs_only_its_own_tiles(toys, tmp_path):
    images = bowlab.ImageSet([shutil.copy(path, tmp_path) for path in toys.paths[:3]])
    words = bowlab.KMeansWords(2).fit(bowlab.HessianLaplace().extract(images))
    images.paths[0].unlink()
    bowlab.save_atlas(words, tmp_path / "page.html")
    with saved_page(tmp_path / "page.html") as page:
        said = "tiles => tiles.map(tile => getComputedStyle(tile, '::after').content)"
        assert page.locator(".gallery .crop").evaluate_all(said) == ['"missing"', "none", "none"]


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
        corner = shot(page).convert("L").getpixel((1, 1))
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
        crop = shot(page.locator(".crop")).resize((20, 20))
        pixels = np.ravel(crop), cut_patch(features, 2, 20).ravel()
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
        first = page.locator("section", has_text="may be shortcuts").locator(".row").first
        expect(first).to_contain_text("in “fish”")
        for crop in first.locator(".crop > *").all():
            height = re.search(r",-([\d.]+)%", crop.get_attribute("style").replace(" ", ""))[1]
            assert float(height) > 80


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_report_takes_a_label_sheet_and_lists_a_stray_file(toys, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    rows = ["File;Label", "<i>broken.jpg;car"]
    for image in np.flatnonzero(np.isin(toys.labels, ["car", "owl"]))[::3]:
        shutil.copy(toys.paths[image], folder / f"{image}.png")
        rows.append(f"{image}.png;{toys.labels[image]}")
    (folder / "<i>broken.jpg").write_text("This is no picture.")
    (sheet := tmp_path / "labels.csv").write_text("\n".join(rows))
    main(["report", str(folder), "--labels", str(sheet), "--out", str(tmp_path / "report.html")])
    assert str(tmp_path) not in whole_text(tmp_path / "report.html")
    with saved_page(tmp_path / "report.html") as page:
        expect(page.locator("header")).to_contain_text("10 pictures from “photos”, in 2 classes")
        page.get_by_text("skipped 1 file").click()
        expect(page.locator("#skipped dt")).to_have_text("<i>broken.jpg")
        expect(page.locator("#skipped dd")).to_be_in_viewport()


def test_a_flat_folder_gets_a_report_with_a_slider(toys, tmp_path):
    main(["report", str(toys.paths[0].parent), "--out", str(tmp_path / "flat.html")])
    with saved_page(tmp_path / "flat.html") as page:
        page.get_by_role("slider").press("End")
        expect(page.locator(".counts")).to_contain_text(re.compile("^1 word at"))


def test_images_with_several_classes_get_ranked_cases(scene_model, scenes, tmp_path):
    bowlab.save_atlas(scene_model, tmp_path / "page.html", validation=scenes[1], rows=1)
    text = whole_text(tmp_path / "page.html")
    assert f"{scene_model.score(scenes[1]):.1%}" in text
    assert "lowest scores of pictures that show it" in text
    assert "where guessing would score about" in text


def test_the_demo_is_small_and_its_first_screen_has_the_slider_and_its_mosaics():
    demo = CHECKOUT / "docs/demo.html"
    assert demo.stat().st_size < 1_000_000
    with saved_page(demo, viewport=LAPTOP) as page:
        expect(page.get_by_role("slider")).to_be_in_viewport(ratio=1)
        for mosaic in page.locator("#cut .mosaic").all():
            expect(mosaic.locator(".tiles").nth(1)).to_be_in_viewport(ratio=1)
        page.get_by_role("slider").press("End")
        expect(page.locator(".counts")).to_contain_text(re.compile("^1 word at"))
