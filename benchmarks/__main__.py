"""Time every public step beside its peer and beside F: python -m benchmarks [SECTION ...]

It needs Linux, both data sets, the `bench`, `deep` and `test` extras, Chromium and VLFeat.
"""

import argparse
import platform
import re
from pathlib import Path

import joblib
import pandas as pd

from benchmarks import (
    algorithms,
    copies,
    defaults,
    distinctive,
    extractors,
    jobs,
    notebooks,
    pictures,
    views,
)
from benchmarks.yardstick import measure_f

# The tables of defaults.md, which hold scores.
SCORES = {
    "defaults": defaults.defaults,
    "poses": defaults.poses,
    "imbalance": defaults.imbalance,
    "pictures": pictures.pictures,
    "copies": copies.copies,
    "coverage": copies.coverage,
    "drawn_parts": distinctive.drawn_parts,
    "false_alarms": distinctive.false_alarms,
}
# The tables of performance.md, which hold times.
TIMES = {
    "classifier": jobs.classifier,
    "scale": jobs.scale,
    "notebooks": notebooks.notebooks,
    "start": views.start,
    "gestures": views.gestures,
    "threshold": views.threshold,
    "page": views.page,
    "distinctive": distinctive.distinctive,
    "copy_search": copies.copy_search,
    "interrupts": jobs.interrupts,
    "extractors": extractors.extractors,
    "folders": extractors.folders,
    "cores": lambda: [*extractors.cores(), *algorithms.cores()],
    "rnn": algorithms.rnn,
    "vocabularies": algorithms.vocabularies,
    "aggregation": algorithms.aggregation,
    "quantisation": algorithms.quantisation,
    "kernels": algorithms.kernels,
}
SECTIONS = SCORES | TIMES


def section(name):
    """One table in Markdown, with F measured just before it if it holds times."""
    is_timed = name in TIMES or name == "pictures"
    f, rows = measure_f() if is_timed else None, []
    for row in SECTIONS[name]():
        if "Seconds" in row:
            row["F"] = row["Seconds"] / f
        if "Peer's seconds" in row:
            row["Speed-up"] = row.pop("Peer's seconds") / row["Seconds"]
        rows.append({column: _text(value) for column, value in row.items()})
        print(*rows[-1].values(), sep=" | ", flush=True)
    table = markdown_table(pd.DataFrame(rows, columns=[*max(rows, key=len)]).fillna(""))
    if not is_timed:
        return f"{table}\n\n`python -m benchmarks {name}`"
    return f"{table}\n\n`{name}`: F = {f:.2f} s"


def markdown_table(table):
    lines = [table.columns, ["---"] * len(table.columns), *table.to_numpy(object)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def write_section(page, name, body):
    """Put text between the comments that name it. The rest of the page is kept."""
    text = page.read_text(encoding="utf-8") if page.exists() else "# Results\n"
    start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
    if start not in text or end not in text:
        text += f"\n## {name}\n\n{start}{end}\n"
    before, after = text[: text.index(start)], text[text.index(end) :]
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(f"{before}{start}\n{body}\n{after}", encoding="utf-8")


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"Measured on {model[1] if model else platform.machine()}, {joblib.cpu_count()} cores."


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
    write_section(options.out / "performance.md", "machine", machine())
    for name in options.sections or SECTIONS:
        page = "defaults.md" if name in SCORES else "performance.md"
        write_section(options.out / page, name, section(name))
