"""The map of the words."""

import ipywidgets
import plotly.graph_objects as go

from bowlab.plots.html import count, legend, note
from bowlab.plots.mosaic import Mosaic, word_row
from bowlab.plots.word_map import MAP_AXES, map_table, principal_plane
from bowlab.widgets.pane import Pane, plotly_figure
from bowlab.widgets.panel import Panel

_ROW_LENGTH = 10


class MapPane(Pane):
    """Hovering previews a word, a click selects it, and a lasso selects several."""

    def build(self) -> ipywidgets.Widget:
        self.plane = principal_plane(self.view.features)
        dots = go.Scatter(
            mode="markers", marker={"opacity": 0.8, "line_width": 0}, hoverinfo="none"
        )
        x, y = ({"title_text": name} for name in MAP_AXES)
        self.figure = plotly_figure([dots], 260, x, y, dragmode="lasso", hovermode="closest")
        trace, act = self.figure.data[0], self.view.act
        trace.on_hover(self.on_points(lambda hit: self._preview(self.table.index[hit[0]])))
        trace.on_click(self.on_points(lambda hit: act("word", self.table.index[hit[0]])))
        trace.on_selection(self.on_points(lambda hit: act("words", self.table.index[hit])))
        trace.on_deselect(lambda *_: act("words", []))
        self.preview, self.selected = (
            Panel(act).add_class("preview"),
            Panel(act).add_class("selected"),
        )
        self.mapped: object = None
        return ipywidgets.VBox([self.figure.add_class("map"), self.preview, self.selected])

    def inputs(self) -> tuple:
        return self.view.vocabulary, self.view.names, self.view.words

    def draw(self) -> None:
        vocabulary, words = self.view.vocabulary, self.view.words
        with self.figure.batch_update():
            trace = self.figure.data[0]
            if vocabulary is not self.mapped:
                self.table, self.mapped = map_table(vocabulary, self.plane), vocabulary
                trace.x, trace.y = self.table["x"], self.table["y"]
                trace.marker.update(color=self.table["colour"], size=self.table["diameter"])
            trace.selectedpoints = self.table.index.isin(words).nonzero()[0].tolist() or None
        shown = count(len(self.table), "word")
        self.preview.show(note(f"The {shown} in most images. Hover to preview, click, or lasso."))
        largest = vocabulary.occurrences.table["images"][words].nlargest(3).index
        rows = [word_row(vocabulary, word, _ROW_LENGTH) for word in largest]
        selection = Mosaic(rows, count(len(words), "selected word")).html("patch") if words else ""
        self.selected.show(selection, legend(self.view.features.images.classes))

    def _preview(self, word: int) -> None:
        self.preview.show(Mosaic([word_row(self.view.vocabulary, word, _ROW_LENGTH)]).html("patch"))
