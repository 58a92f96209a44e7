"""The manual's examples run, and its links lead somewhere."""

import inspect
import re
import shutil
from importlib.util import find_spec

import pytest

import bowlab
from bowlab.runtime.files import CHECKOUT

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md"), CHECKOUT / "data/README.md"])
NOTEBOOKS = sorted(CHECKOUT.glob("notebooks/*.ipynb"))


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, toys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path, label in zip(toys.paths[:56], toys.labels, strict=False):
        (folder := tmp_path / "photos" / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    names = {"__name__": "example"}
    for code in examples(page):
        if "DINOv2" not in code or find_spec("transformers"):
            exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https:)([^)#\s{]*)#?([\w-]*)\)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_page_has_every_public_name():
    page = (CHECKOUT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in bowlab.__all__ if not re.search(rf"`{name}\b", page)] == []


@pytest.mark.parametrize("name", bowlab.__all__)
def test_shift_tab_gives_every_parameter_and_an_example(name):
    thing = getattr(bowlab, name)
    text = inspect.getdoc(thing)
    assert ">>>" in text
    prose = text.partition("Examples\n---")[0]
    # A parameter is explained if it heads an entry, as in "a, b : array", or is quoted, as in `a`.
    headed = re.findall(r"\w+", " ".join(re.findall(r"^([\w*, ]+?)(?: :|$)", prose, re.MULTILINE)))
    explained = {*headed, *re.findall(r"`(\w+)`", prose)}
    assert set(inspect.signature(thing).parameters) - explained == set()
