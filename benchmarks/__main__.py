"""Time every public step beside its peer and beside F: python -m benchmarks [SECTION ...]

It needs Linux, both data sets, the `bench`, `deep` and `test` extras, Chromium and VLFeat.
"""

import argparse
import platform
import re
from pathlib import Path

import joblib
import pandas as pd

from benchmarks import algorithms, extractors, jobs, views
from benchmarks.yardstick import measure_f
from bowlab.plots.report import write_report

SECTIONS = {
    "extractors": extractors.extractors,
    "folders": extractors.folders,
    "rnn": algorithms.rnn,
    "growth": algorithms.growth,
    "quantisation": algorithms.quantisation,
    "kernels": algorithms.kernels,
    "vocabularies": algorithms.vocabularies,
    "aggregation": algorithms.aggregation,
    "start": views.start,
    "sliders": views.sliders,
    "gestures": views.gestures,
    "interrupts": jobs.interrupts,
    "classifier": jobs.classifier,
    "codebooks": jobs.codebooks,
    "notebooks": jobs.notebooks,
}


def table(name):
    """One section, with F measured just before it."""
    f, rows = measure_f(), []
    for row in SECTIONS[name]():
        if "Seconds" in row:
            row["F"] = row["Seconds"] / f
        if "Peer's seconds" in row:
            row["Times as fast"] = row["Peer's seconds"] / row["Seconds"]
        rows.append({column: _text(value) for column, value in row.items()})
        print(*rows[-1].values(), sep=" | ", flush=True)
    frame = pd.DataFrame(rows, columns=[*max(rows, key=len)]).fillna("")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    frame.attrs["protocol"] = (
        f"`python -m benchmarks {name}`; {model[1] if model else platform.machine()}, "
        f"{joblib.cpu_count()} cores; F = {f:.2f} s"
    )
    return frame


def _text(value):
    if not isinstance(value, float):
        return value
    return f"{value:,.0f}" if value >= 99.5 else f"{value:#.2g}".rstrip(".")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}")
    parser.add_argument("--out", type=Path, default=Path("results"), help="default: results")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    tables = ((name, table(name)) for name in options.sections or SECTIONS)
    print(write_report(tables, options.out / "performance.md"))
