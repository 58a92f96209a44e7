"""Run the notebooks' experiments at full size, or resume them, and gather their results."""

# Three kinds of tag on a notebook's cells say what to do. The values in the "parameters" cell are
# overridden. A "view" cell is left out: it is there to be looked at, and may show photographs. The
# table or plot of a "result:<name>" cell goes into results.md, between comments that name it.

import base64
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bowlab
from bowlab.runtime.files import CHECKOUT, PACKAGE, atomic_write

if TYPE_CHECKING:
    import pandas as pd

NOTEBOOKS = (CHECKOUT or PACKAGE) / "notebooks"
PARTS = {
    "cpm": ["02_cpm_curve", "03_refinement", "04_kmeans_comparison"],
    "vwa": ["05_vwa_on_voc"],
    "beyond": ["07_beyond_sift"],
}
FULL_SIZE = {"PROBLEMS": 9, "KEYPOINTS": 130, "SCENES": None, "SAMPLE": 150_000}
CPM_SETTINGS = {
    "oriented": {"ORIENTED": True, "KERNEL": "chi2"},  # The paper's.
    "upright": {"ORIENTED": False, "KERNEL": "intersection"},
}
_TABLE = "application/vnd.dataresource+json"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--out", type=Path, default=Path("results"), help="default: results")
    parser.add_argument("--splits", type=int, default=2, help="of each problem; default: 2")


def run(options: Namespace) -> None:
    from bowlab.runtime.checks import check_count

    size = FULL_SIZE | {"SPLITS": check_count("--splits", options.splits)}
    # Missing data is named before any long work, and is never replaced by the toy data.
    if {"cpm", "beyond"} & set(options.only):
        bowlab.load_caltech_problems()
    if {"vwa", "beyond"} & set(options.only):
        bowlab.load_voc2007()
    page = options.out.expanduser() / "results.md"
    for part in options.only:
        settings: dict[str, dict] = CPM_SETTINGS if part == "cpm" else {"": {}}
        results: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
        for setting, values in settings.items():
            for notebook in PARTS[part]:
                for name, output in _tagged_outputs(notebook, size | values):
                    results[name][setting].append(output)
        for name, outputs in results.items():
            write_section(page, name, _markdown(name, outputs, page.parent))
    print(page)


def _tagged_outputs(notebook: str, parameters: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Run a notebook in this Python, and give each output of its result cells, with its name."""
    import nbformat
    from jupyter_client import AsyncKernelManager
    from jupyter_client.kernelspec import KernelSpecManager
    from nbclient import NotebookClient

    from bowlab.runtime.progress import progress

    book = nbformat.read(NOTEBOOKS / f"{notebook}.ipynb", 4)
    book.cells = [cell for cell in book.cells if "view" not in cell.metadata.get("tags", [])]
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(book, kernel)
    with client.setup_kernel(cleanup_kc=True):
        for number, cell in enumerate(progress(book.cells, notebook, slow=True)):
            tags = cell.metadata.get("tags", [])
            if "parameters" in tags:
                cell.source += f"\nglobals().update({parameters})"
                cell.source += "\npd.set_option('display.html.table_schema', True)"
            client.execute_cell(cell, number)
            names = [tag.removeprefix("result:") for tag in tags if tag.startswith("result:")]
            yield from ((name, output) for name in names for output in cell.outputs)


def _markdown(name: str, outputs: dict[str, list], folder: Path) -> str:
    """One result under each setting. Tables are stacked, and their settings set side by side."""
    import pandas as pd

    paragraphs, tables = [], {}
    for setting, own in outputs.items():
        rows = []
        for output in own:
            data = output.get("data", {})
            if _TABLE in data:
                rows += data[_TABLE]["data"]
            elif "image/png" in data:
                title = f"{name} {setting}".strip()
                figure = f"figures/{title.replace(' ', '-')}.png"
                with atomic_write(folder / figure) as file:
                    file.write(base64.b64decode(data["image/png"]))
                paragraphs.append(f"![{title}]({figure})")
            elif output.get("name") == "stdout":
                paragraphs.append(output["text"].strip())
        if rows:
            table = pd.DataFrame(rows)
            prefix = f"{setting}: " if setting else ""
            tables[setting] = table.set_index(table.columns[0]).add_prefix(prefix)
    if tables:
        paragraphs.append(markdown_table(pd.concat(tables.values(), axis=1).reset_index()))
    return "\n\n".join(dict.fromkeys(paragraphs))


def markdown_table(table: "pd.DataFrame") -> str:
    """A table's columns, without its index."""
    lines = [table.columns, ["---"] * len(table.columns), *table.to_numpy(object, na_value="")]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def write_section(page: Path, name: str, body: str) -> None:
    """Put text between the comments that name it. The rest of the page is kept."""
    text = page.read_text(encoding="utf-8") if page.exists() else "# Results\n"
    start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
    if start not in text or end not in text:
        text += f"\n## {name}\n\n{start}{end}\n"
    before, after = text[: text.index(start)], text[text.index(end) :]
    with atomic_write(page) as file:
        file.write(f"{before}{start}\n{body}\n{after}".encode())
