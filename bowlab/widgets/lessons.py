"""The notebooks' own views: getting data, refining, aggregating, and trying a new image."""

import tempfile
from pathlib import Path

import ipywidgets
import numpy as np
import pandas as pd
from sklearn.base import clone

from bowlab.datasets.caltech import fetch_caltech101
from bowlab.datasets.image_set import ImageSet
from bowlab.features.features import Features
from bowlab.models.bag_of_words import BagOfWordsClassifier
from bowlab.models.explanation import explain, patch_contributions
from bowlab.plots.colours import BLUE
from bowlab.plots.html import Html, bars, beside, count, jpeg_uri, legend, note, tag
from bowlab.plots.mosaic import Mosaic, mosaic, word_row
from bowlab.plots.patches import annotate
from bowlab.vocabulary.refinement import RefinementSweep
from bowlab.vocabulary.vocabulary import Vocabulary
from bowlab.vocabulary.vwa import AggregatedWords
from bowlab.widgets.live import Live, live
from bowlab.widgets.panel import Panel, View

_SIZE_BANDS = {1: "1", 2: "2", 3: "3", 4: "4–9", 10: "10–99", 100: "100 or more"}


def data_note(images: ImageSet) -> Html:
    """Which data a notebook is using, and how to get the real set."""
    size = f"{count(len(images), 'image')}, {count(len(images.classes), 'class')}"
    parts: list[object] = ["Using ", tag("b", images.name), f": {size}."]
    if images.name.startswith("toy "):
        command = tag("code", f"bowlab fetch {'voc2007' if images.multilabel else 'caltech101'}")
        parts += [
            " For the real data, run ",
            command,
            " in a terminal, then run this notebook again.",
        ]
    return tag("p", *parts)


class FetchButton(View):
    """Downloads Caltech-101 when it is pressed."""

    def __init__(self) -> None:
        super().__init__()
        self.button = ipywidgets.Button(
            description="Download Caltech-101 (137 MB)", layout={"width": "auto"}
        )
        self.button.on_click(lambda _: self._fetch())
        self.bar, self.status = ipywidgets.Output(), Panel()
        self.lay_out(ipywidgets.HBox([self.button]), self.bar, self.status)

    def still(self) -> Html:
        return note(
            "A button here downloads Caltech-101, as ",
            tag("code", "bowlab fetch caltech101"),
            " does.",
        )

    def _fetch(self) -> None:
        with self.bar, self.showing_errors():
            self.status.show(f"Caltech-101 is in {fetch_caltech101()}. Run the notebook again.")


def refinement_view(before: Vocabulary, smalls: tuple[int, ...] = (1, 2, 3)) -> Live:
    """One pass of refinement, under sliders for its threshold and for what counts as small."""
    sweeps = {small: RefinementSweep(before, small) for small in smalls}
    old, ranked = before.occurrences, before.occurrences.rank()

    def draw(threshold: float, small_up_to: int) -> list[object]:
        after = sweeps[small_up_to].clusters(threshold)
        sizes, joined = np.bincount(after), np.zeros(len(before), int)
        joined[old.words] = after
        grown = ranked[
            (old.sizes[ranked] > small_up_to) & (sizes[joined[ranked]] > old.sizes[ranked])
        ]
        earlier, later = [word_row(before, word, 8) for word in grown[:4]], []
        for word, row in zip(grown, earlier, strict=False):
            new = np.flatnonzero((after == joined[word]) & (old.words != word))
            tiles = np.r_[row.tiles[:3], new[:5]]
            later.append(
                row._replace(tiles=tiles, marked=new, note=f"absorbs {count(len(new), 'patch')}")
            )
        return [
            tag("div", f"{len(before):,} words become {len(sizes):,}", class_="heading"),
            beside(_size_bars(old.sizes, "Before"), _size_bars(sizes, "After")),
            beside(Mosaic(earlier, "Before"), Mosaic(later, "After, with absorbed patches dashed")),
            legend(old.features.images.classes),
        ]

    return live(draw, threshold=sweeps[smalls[0]].thresholds, small_up_to=smalls)


def _size_bars(sizes: np.ndarray, title: str) -> Html:
    words = np.histogram(sizes, [*_SIZE_BANDS, np.inf])[0]
    chart = bars(pd.Series(words, _SIZE_BANDS.values()), [BLUE] * len(words))
    return tag("div", note(f"{title}: words, by their number of patches"), chart)


def aggregation_view(words: AggregatedWords, features: Features, limit: int = 60_000) -> Live:
    """A fitted aggregate, made again from a sample of `features` under other settings."""
    sample = features.sample(limit)
    bases = [base.on(sample) for base in words.bases_]
    labelings = np.column_stack([base.occurrences.words for base in bases])

    def draw(alpha: float, beta: float, min_share: float, word_rank: int) -> list[object]:
        varied = clone(words).set_params(alpha=alpha, beta=beta, min_share=min_share)
        rows = varied.rows_of_r(len(sample))
        vocabulary = varied.combine(sample.take(rows), labelings[rows])
        ranked = vocabulary.occurrences.rank()
        word = ranked[min(word_rank, len(ranked)) - 1]
        origins, sources = labelings[rows][vocabulary.assignments == word], []
        for number, (base, labels) in enumerate(zip(bases, origins.T, strict=True), 1):
            source = int(np.bincount(labels).argmax())
            lead = f"of base {number} holds {np.mean(labels == source):.0%} of it; "
            sources.append(word_row(base, source, 8, lead))
        found = (
            f"{count(varied.n_clusters_, 'cluster')}, of which {len(vocabulary):,} pass the floor"
        )
        return [
            tag("div", f"{len(rows):,} descriptors make {found}", class_="heading"),
            beside(
                mosaic(vocabulary, [word], patches=8, title="An aggregated word"),
                Mosaic(sources, "The base words that it came from"),
            ),
        ]

    return live(
        draw,
        alpha=(0.1, 0.2, 0.25, 0.3, 0.4),
        beta=(0.1, 0.25, 0.5, 0.75, 1),
        min_share=(0, 1e-4, 3e-4, 1e-3, 3e-3),
        word_rank=ipywidgets.IntSlider(1, 1, 30, description="word rank"),
    )


class DropBox(View):
    """Classifies an image file that is dropped on it, and shows what spoke for the answer."""

    def __init__(self, model: BagOfWordsClassifier, example: ImageSet) -> None:
        super().__init__()
        self.model, self.answer, box = model, Panel().add_class("answer"), Panel(self._receive)
        box.show(tag("input", type="file", class_="drop", aria_label="Drop an image here"))
        self.lay_out(box, self.answer)
        self._classify(example, example.title(0))

    def still(self) -> Html:
        return Html(self.answer.html)

    def _receive(self, action: str, name: str, content: bytes | None = None) -> None:
        self.answer.show()
        with self.showing_errors(), tempfile.TemporaryDirectory() as folder:
            if content is None:
                raise ValueError(f"{name} is over 10 MB. Give its path to model.predict instead.")
            (file := Path(folder) / "dropped image").write_bytes(content)
            self._classify(ImageSet([file]), name)

    def _classify(self, image: ImageSet, name: str) -> None:
        features = self.model.features(image)
        if not len(features):
            raise ValueError(f"{name} has no patches to go by. It may be blank or too small.")
        label = self.model.predict(features)[0]
        words = self.model.vocabulary_.quantise(features)
        heat = patch_contributions(explain(self.model, features, label), words)
        self.answer.show(
            tag("div", f"{name} looks like: {label}", class_="heading"),
            tag(
                "img",
                src=jpeg_uri(annotate(features, words[:0], heat=heat)),
                alt=name,
                class_="scene",
            ),
            note("Orange speaks for that class, and blue against."),
        )
