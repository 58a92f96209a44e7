"""Open the notebooks. Other options go to JupyterLab."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bowlab.runtime.files import CHECKOUT, PACKAGE


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--folder", type=Path, help="where to keep your copy of the notebooks")


def run(options: Namespace) -> None:
    from jupyterlab.labapp import main as jupyterlab

    folder = options.folder
    root = CHECKOUT if CHECKOUT and not folder else copy_notebooks(folder or Path("bowlab-work"))
    start = "--LabApp.default_url=/lab/tree/notebooks/01_data_subset.ipynb"
    jupyterlab(argv=[f"--ServerApp.root_dir={root.absolute()}", start, *options.others])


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
