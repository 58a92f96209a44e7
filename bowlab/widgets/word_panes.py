"""Ranked words, and one word in detail."""

import math
from pathlib import PurePath

import ipywidgets
import numpy as np
import pandas as pd

from bowlab.plots.colours import class_colour
from bowlab.plots.html import Html, bars, beside, button, count, legend, note, tag
from bowlab.plots.mosaic import Mosaic, Row, word_row, word_summary, word_title
from bowlab.vocabulary.occurrences import RANKINGS
from bowlab.widgets.pane import Pane
from bowlab.widgets.panel import Panel

ROW_LENGTH = 6
PAGE_SHAPE = (3, 8)
_RANKED_ROWS = 5
_HALF = {"width": "50%"}


class RankingPane(Pane):
    """Two rankings side by side: by default, good words beside bad ones."""

    def build(self) -> ipywidgets.Widget:
        choices = [(title, name) for name, title in RANKINGS.items()]
        self.menus = {
            name: self.bind(
                ipywidgets.Dropdown(options=choices, tooltip="Rank by", layout=_HALF), name
            )
            for name in ("ranking", "contrast")
        }
        self.panel = Panel(self.view.act).add_class("rankings")
        return ipywidgets.VBox([ipywidgets.HBox(list(self.menus.values())), self.panel])

    def inputs(self) -> tuple:
        view = self.view
        return view.vocabulary, view.names, view.ranking, view.contrast, view.of_class, view.words

    def mosaics(self) -> list[Mosaic]:
        view, mosaics = self.view, []
        for by in (view.ranking, view.contrast):
            words = view.vocabulary.occurrences.rank(by, view.of_class)
            words = words[np.isin(words, view.words)] if view.words else words
            rows = [word_row(view.vocabulary, word, ROW_LENGTH) for word in words[:_RANKED_ROWS]]
            mosaics.append(Mosaic(rows, RANKINGS[by]))
        return mosaics

    def draw(self) -> None:
        for name, menu in self.menus.items():
            menu.value = getattr(self.view, name)
        chosen = ""
        if self.view.words:
            everything = button("words", "", "Show all", class_="link")
            chosen = note(f"Among {count(len(self.view.words), 'selected word')}. ", everything)
        columns = beside(*(Mosaic(each.rows).html("patch") for each in self.mosaics()))
        self.panel.show(chosen, columns, legend(self.view.features.images.classes))


class WordPane(Pane):
    """All the patches of the selected word, and its spread over classes and images."""

    def build(self) -> ipywidgets.Widget:
        self.name = ipywidgets.Text(
            placeholder="Name this word", continuous_update=False, layout={"width": "auto"}
        )
        self.panel = Panel(self.view.act).add_class("word")
        return ipywidgets.VBox([self.panel, self.bind(self.name, "name")])

    def inputs(self) -> tuple:
        view = self.view
        return view.vocabulary, view.names, view.word, view.patch, view.page

    def page(self) -> tuple[Mosaic, int, int]:
        """The patches on show, their page and the number of pages."""
        view, (height, width) = self.view, PAGE_SHAPE
        members = view.vocabulary.occurrences.members(view.word)
        pages = max(math.ceil(len(members) / (height * width)), 1)
        page = int(np.clip(view.page, 0, pages - 1))
        shown = members[page * height * width :][: height * width]
        rows = [Row(view.features, shown[i : i + width]) for i in range(0, len(shown), width)]
        return Mosaic(rows), page, pages

    def draw(self) -> None:
        view = self.view
        self.name.value = view.vocabulary.names.get(view.word, "")
        patches, page, pages = self.page()
        self.panel.show(
            tag("div", f"Word {word_title(view.vocabulary, view.word)}", class_="heading"),
            note(word_summary(view.vocabulary, view.word)),
            patches.html("patch", view.patch),
            note(
                button(
                    "page", page - 1, "← More typical", class_="link", disabled=page == 0 or None
                ),
                f" page {page + 1} of {pages} ",
                button(
                    "page",
                    page + 1,
                    "Less typical →",
                    class_="link",
                    disabled=page + 1 == pages or None,
                ),
            ),
            self._spread(),
        )

    def _spread(self, length: int = 3) -> Html:
        found, images = self.view.vocabulary.occurrences, self.view.features.images
        columns = []
        for title, matrix in (
            ("Images by class", found.class_images),
            ("Patches by image", found.by_image),
        ):
            row = matrix[[self.view.word]]
            most = pd.Series(row.data, row.indices).nlargest(length)
            if matrix is found.by_image:
                names = [PurePath(images.title(i)).stem for i in most.index]
                classes = images.main_class[most.index]
            else:
                names, classes = images.classes[most.index], most.index
            rest = f" ({length} of {row.nnz:,})" if row.nnz > length else ""
            chart = bars(most.set_axis(names), map(class_colour, classes))
            columns += [tag("div", note(title + rest), chart)] if row.nnz else []
        return beside(*columns)


class HistoryPane(Pane):
    """The merges that made the selected word, and those that come next."""

    def build(self) -> ipywidgets.Widget:
        self.panel = Panel(self.view.act).add_class("history")
        return self.panel

    def inputs(self) -> tuple:
        return self.view.threshold, self.view.patch

    def draw(self) -> None:
        view = self.view
        if view.cpm is None or view.patch is None:
            self.panel.show(note("Click a word or a patch."))
            return
        tree, n = view.cpm.tree, len(view.features)
        nodes = tree.ancestors(view.patch)
        heights = tree.heights[nodes[1:] - n]
        done = int(np.searchsorted(heights, view.threshold, "right"))

        def merge(step: int) -> Row:
            other = tree.points(tree.children[nodes[step + 1] - n].sum() - nodes[step])
            images = len(np.unique(view.features.image_index[other]))
            past = step < done
            title = f"{'Splits below' if past else 'Absorbs at'} t = {heights[step]:.3g}"
            summary = f"{count(len(other), 'patch')}, {count(images, 'image')}"
            crossing = np.nextafter(heights[step], 0) if past else heights[step]
            tiles = other[:: math.ceil(len(other) / 10)]
            return Row(view.features, tiles, title, summary, action=("threshold", crossing))

        self.panel.show(
            note("The word follows the chosen patch. Click a merge to move the threshold past it."),
            Mosaic([merge(i) for i in range(max(done - 3, 0), done)], "It has absorbed").html(
                "patch"
            ),
            Mosaic([merge(i) for i in range(done, len(heights))[:2]], "It will absorb").html(
                "patch"
            ),
        )
