"""The image that a patch comes from, or that a prediction is about."""

import ipywidgets
import numpy as np

from bowlab.plots.html import button, count, jpeg_uri, note, tag
from bowlab.plots.mosaic import word_title
from bowlab.plots.patches import annotate
from bowlab.widgets.pane import Pane
from bowlab.widgets.panel import Panel


class ImagePane(Pane):
    """Outlines the selected word's occurrences. A click or an arrow key picks another spot."""

    def build(self) -> ipywidgets.Widget:
        self.panel = Panel(self.view.act).add_class("image")
        return self.panel

    def inputs(self) -> tuple:
        view = self.view
        return view.vocabulary, view.names, view.word, view.find_scene(), view.spot, view.model

    def picture(self) -> tuple[np.ndarray, int]:
        """The annotated pixels, and the number of occurrences in them."""
        view, scene = self.view, self.view.find_scene()
        if scene is None:
            raise ValueError("No image is on show. Select a patch first.")
        outlined = np.flatnonzero(scene.words(view.vocabulary) == view.word)
        return annotate(scene.features, outlined, view.spot, view.heat()), len(outlined)

    def draw(self) -> None:
        view = self.view
        if view.scene is None:
            self.panel.show()
            return
        (pixels, occurrences), features = self.picture(), view.scene.features
        about = "Click a spot, or use the arrow keys, to find its word."
        title = features.images.title(0)
        self.panel.show(
            tag("div", title, class_="heading"),
            tag(
                "img",
                src=jpeg_uri(pixels),
                alt=title,
                class_="scene",
                data_action="spot",
                tabindex=0,
            ),
            note(f"Outlined: {count(occurrences, 'occurrence')} of this word. {about}"),
            ""
            if view.spot is None
            else note("Nearest words: ", *self._nearest(features.descriptors[view.spot])),
        )

    def _nearest(self, descriptor: np.ndarray) -> list[object]:
        vocabulary, parts = self.view.vocabulary, []
        for word, distance in vocabulary.nearest_words(descriptor, 4).items():
            link = button("word here", word, word_title(vocabulary, word), class_="link")
            parts.append(tag("span", link, f" ({distance:.2f}) "))
        return list(parts)
