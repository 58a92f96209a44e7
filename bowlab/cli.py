"""The command line: `bowlab lab`, `bowlab fetch` and `bowlab reproduce`."""

import argparse
import itertools
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import bowlab
from bowlab.runtime.files import CHECKOUT, PACKAGE

_PARTS = ("cpm", "vwa", "beyond")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("bowlab", description=bowlab.__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    lab = commands.add_parser("lab", help="open the notebooks; other options go to JupyterLab")
    lab.add_argument("--folder", type=Path, help="where to keep your copy of the notebooks")
    fetch = commands.add_parser("fetch", help="download a data set")
    fetch.add_argument("name", choices=["caltech101", "voc2007"])
    reproduce = commands.add_parser("reproduce", help="run the experiments, or resume them")
    reproduce.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    reproduce.add_argument("--out", type=Path, default=Path("results"), help="default: results")
    reproduce.add_argument("--splits", type=int, default=5, help="of Caltech-101; default: 5")
    options, others = parser.parse_known_args(arguments)
    if others and options.command != "lab":
        parser.error(f"unrecognised arguments: {' '.join(others)}")
    try:
        if options.command == "lab":
            _open_lab(options.folder, others)
        elif options.command == "fetch":
            print(getattr(bowlab, f"fetch_{options.name}")())
        else:
            print(_reproduce(options.only, options.out, options.splits))
    except (OSError, ValueError) as error:
        sys.exit(f"bowlab: {error}")


def copy_notebooks(folder: Path) -> Path:
    """Copy the notebooks, and the manual that they link to. Files already there are kept."""
    for part in ("notebooks", "docs"):
        source = (CHECKOUT or PACKAGE) / part
        for file in [*source.glob("*.*"), *source.glob("figures/*")]:
            target = folder / part / file.relative_to(source)
            if file.suffix in (".ipynb", ".md", ".png") and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
    return folder


def _open_lab(folder: Path | None, options: list[str]) -> None:
    from jupyterlab.labapp import main as jupyterlab

    root = CHECKOUT if CHECKOUT and not folder else copy_notebooks(folder or Path("bowlab-work"))
    start = "--LabApp.default_url=/lab/tree/notebooks/01_data_subset.ipynb"
    jupyterlab(argv=[f"--ServerApp.root_dir={root.absolute()}", start, *options])


def _reproduce(parts: Sequence[str], folder: Path, splits: int) -> Path:
    from bowlab.datasets.voc import load_voc_protocol
    from bowlab.plots import report

    # Everything is listed first, so that missing data is named before any long work.
    studies = []
    if "cpm" in parts:
        studies.append(report.cpm_sections(bowlab.load_caltech101(), splits))
    if "vwa" in parts:
        studies.append(report.vwa_sections(*load_voc_protocol()))
    if "beyond" in parts:
        studies.append(
            report.beyond_sections(bowlab.load_caltech101(), *load_voc_protocol(), splits)
        )
    return report.write_report(itertools.chain(*studies), folder / "results.md")
