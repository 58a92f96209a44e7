"""All that a user's function draws, whether it returns its figures or leaves them to pyplot."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from IPython import get_ipython

from bowlab.plots.display import as_html
from bowlab.plots.html import Html, tag


def drawn_by(draw: Callable[..., object], values: dict[str, Any]) -> Html:
    """What `draw(**values)` returns, and then its other figures, which are closed."""
    before, shown = _pyplot_figures(), []

    def keep_figures(message: dict) -> dict | None:
        """`plt.show()` would send its figures to the cell, or during a gesture to the log."""
        figures = _pyplot_figures() if "image/png" in message["content"].get("data", {}) else []
        shown.extend(figures)
        return None if figures else message

    with ExitStack() as finish:
        if hasattr(shell := get_ipython(), "kernel"):
            shell.display_pub.register_hook(keep_figures)
            finish.callback(shell.display_pub.unregister_hook, keep_figures)
        try:
            html = as_html(draw(**values))
        finally:  # Making a figure's HTML closes it.
            left = [each for each in _pyplot_figures() if each not in before]
            others = [as_html(each) for each in dict.fromkeys(shown + left)]
    return html + tag("div", *(tag("div", each) for each in others if each not in html))


def _pyplot_figures() -> list:
    """The figures that pyplot has open. Asking does not import it."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    return [pyplot.figure(number) for number in pyplot.get_fignums()] if pyplot else []
