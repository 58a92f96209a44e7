"""Result tables that say what they were measured on."""

import pandas as pd

from bowlab.plots.html import Html, table, tag


def result_table(frame: pd.DataFrame, protocol: str | None = None) -> Html:
    """A table under its protocol, by default `frame.attrs["protocol"]`."""
    protocol = protocol or frame.attrs["protocol"]
    if not protocol.startswith("toy "):
        return table(frame, f"{protocol}.")
    link = tag("a", "results on the real data", href="../docs/results.md")
    return table(frame, tag("b", "An illustration only"), f", on {protocol}. See the ", link, ".")


def markdown_table(frame: pd.DataFrame) -> str:
    """A table of bowlab's own text and numbers, followed by its protocol."""

    def line(cells: list) -> str:
        return "| " + " | ".join(f"{c:,}" if type(c) is int else str(c) for c in cells) + " |"

    rows = [list(frame), ["---"] * frame.shape[1], *frame.astype(object).to_numpy().tolist()]
    return "\n".join(map(line, rows)) + f"\n\nProtocol: {frame.attrs['protocol']}."
