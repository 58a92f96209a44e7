"""A vocabulary as one web page that needs no kernel and no network."""

from pathlib import Path

from bowlab.plots.html import count, legend, styled, tag
from bowlab.plots.mosaic import mosaic, vocabulary_of
from bowlab.runtime.files import PathLike, atomic_write
from bowlab.vocabulary.occurrences import RANKINGS
from bowlab.vocabulary.vocabulary import Vocabulary, Words

_PAGE_STYLE = "font-family:system-ui,sans-serif;max-width:860px;margin:2em auto;padding:0 1em"


def save_atlas(
    words: Vocabulary | Words, path: PathLike, *, rows: int = 12, patches: int = 16
) -> None:
    """Write an HTML page of the named words, each ranking's top words, and each class's.

    It holds crops of the images, and their file and folder names.
    """
    vocabulary = vocabulary_of(words)
    images = vocabulary.occurrences.features.images
    sections = [mosaic(vocabulary, vocabulary.names, patches=patches, title="Named words")]
    sections += [mosaic(vocabulary, by, rows=rows, patches=patches) for by in RANKINGS]
    sections += [
        mosaic(vocabulary, of_class=name, rows=rows, patches=patches, title=f"Class {name}")
        for name in images.classes
    ]
    sections = [section for section in sections if section.rows]
    title = f"{count(len(vocabulary), 'word')} from {images.name}"
    links = [tag("li", tag("a", each.title, href=f"#{i}")) for i, each in enumerate(sections)]
    body = styled(
        tag("h1", title),
        tag("ul", *links, style="columns:3"),
        legend(images.classes),
        *(tag("section", section, id=i) for i, section in enumerate(sections)),
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="color-scheme", content="light dark"),
        tag("title", title),
    )
    page = tag("html", head, tag("body", body, style=_PAGE_STYLE), lang="en")
    with atomic_write(Path(path).expanduser()) as file:
        file.write(f"<!doctype html>{page}".encode(errors="replace"))
