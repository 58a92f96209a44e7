"""The precision curve, with the threshold slider beneath it."""

import math

import ipywidgets
import numpy as np
import plotly.graph_objects as go

from bowlab.plots.colours import BLUE, ORANGE
from bowlab.plots.curves import THRESHOLD_AXIS, thinned
from bowlab.plots.html import button, count, note, tag
from bowlab.widgets.pane import Pane, plotly_figure
from bowlab.widgets.panel import Panel


class CountsPane(Pane):
    """The numbers of words and singletons."""

    def build(self) -> ipywidgets.Widget:
        self.counts = Panel(self.view.act).add_class("counts")
        return self.counts

    def inputs(self) -> tuple:
        return (self.view.vocabulary,)

    def draw(self) -> None:
        view, images = self.view, self.view.features.images
        singletons = int(np.count_nonzero(view.vocabulary.occurrences.sizes == 1))
        parts = [
            tag("b", count(len(view.vocabulary), "word")),
            f", {count(singletons, 'singleton')}",
        ]
        if view.cpm:
            fitted = view.cpm.threshold_
            name = "the fitted t" if view.cpm.peak_ in ("given", "none") else "t_opt"
            back = button("threshold", fitted, f"{name} = {fitted:.3g}", class_="link")
            parts += [f" at t = {view.threshold:.3g}. Go to ", back]
        if images.labels is None:
            parts.append(
                note(
                    "These images have no classes. Cluster precision, purity, mixed words and "
                    "classifying need them: put the images in a folder per class."
                )
            )
        self.counts.show(*parts)


class CurvePane(Pane):
    """Without classes there is no precision, so the curve is the number of words."""

    def build(self) -> ipywidgets.Widget:
        assert self.view.cpm is not None
        self.curve = self.view.cpm.curve
        self.column = "precision" if "precision" in self.curve else "words"
        shown, top = thinned(self.curve), self.curve["threshold"].iloc[-1] or 1.0
        line = go.Scatter(
            x=shown["threshold"],
            y=shown[self.column],
            line_color=BLUE,
            hovertemplate="t = %{x:.3g}<extra></extra>",
        )
        marker = go.Scatter(mode="markers", marker={"size": 12, "color": ORANGE}, hoverinfo="skip")
        x = {"title_text": THRESHOLD_AXIS, "range": (0, top), "fixedrange": True}
        y = {
            "title_text": self.column,
            "range": (0, 1.1 * shown[self.column].max()),
            "fixedrange": True,
        }
        self.figure = plotly_figure([line, marker], 150, x, y, hovermode="x")
        self.figure.data[0].on_click(
            self.on_points(lambda hit: self.view.act("threshold", shown["threshold"].iloc[hit[0]]))
        )
        self.slider = ipywidgets.FloatSlider(
            min(self.view.threshold, top),
            max=top,
            step=10 ** math.floor(math.log10(top / 100)) / 2,
            readout=False,
            tooltip="Threshold",
            layout={"width": "auto", "margin": "0 8px 0 48px"},  # In line with the axis.
        )
        self.slider.observe(lambda change: self._slide(change.new), "value")
        return ipywidgets.VBox([self.figure, self.slider])

    def _slide(self, value: float) -> None:
        # The browser rounds a threshold to the slider's step and sends it back. That is no gesture.
        if abs(value - self.view.threshold) > 0.51 * self.slider.step:
            self.view.act("threshold", value)

    def inputs(self) -> tuple:
        return (self.view.threshold,)

    def draw(self) -> None:
        self.slider.value = threshold = self.view.threshold
        row = np.searchsorted(self.curve["threshold"], threshold, "right") - 1
        self.figure.plotly_restyle(
            {"x": [[threshold]], "y": [[self.curve[self.column].iloc[row].item()]]}, 1
        )
