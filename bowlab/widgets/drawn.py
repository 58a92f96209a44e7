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

    def keep_figure(message: dict) -> dict | None:
        """`plt.show()` would send its figures to the cell, or during a gesture to the log."""
        if png := message["content"].get("data", {}).get("image/png"):
            shown.append(
                tag("img", class_="plot", src=f"data:image/png;base64,{png}", alt="A plot")
            )
        return None if png else message

    with ExitStack() as finish:
        if hasattr(shell := get_ipython(), "kernel"):
            shell.display_pub.register_hook(keep_figure)
            finish.callback(shell.display_pub.unregister_hook, keep_figure)
        try:
            html = as_html(draw(**values))
        finally:  # Showing a figure closes it.
            others = as_html([each for each in _pyplot_figures() if each not in before])
    is_shown_again = 'alt="A plot"' in html
    return html + others + Html().join([] if is_shown_again else shown)


def _pyplot_figures() -> list:
    """The figures that pyplot has open. Asking does not import it."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    return [pyplot.figure(number) for number in pyplot.get_fignums()] if pyplot else []
