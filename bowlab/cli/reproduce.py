"""Judge the papers' claims on the real data, or resume doing so, and write the results."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

import bowlab
from bowlab.runtime.files import CHECKOUT, PACKAGE

NOTEBOOK = (CHECKOUT or PACKAGE) / "notebooks" / "reproduction.ipynb"
PARTS = ["cpm", "vwa", "beyond", "upright"]  # A cell that serves only one has it as a tag.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--out", type=Path, default=Path("results"), help="default: results")
    parser.add_argument("--splits", type=int, default=1, help="of each problem; default: 1")


def run(options: Namespace) -> None:
    import nbformat
    from jupyter_client import AsyncKernelManager
    from jupyter_client.kernelspec import KernelSpecManager
    from nbclient import NotebookClient

    from bowlab.runtime.checks import check_count
    from bowlab.runtime.progress import progress

    out = options.out.expanduser().resolve()
    splits = check_count("--splits", options.splits)
    settings = {"SPLITS": splits, "OUT": str(out), "LESSONS": str(NOTEBOOK.parent)}
    # Missing data is named before any long work, and is never replaced by the toy data.
    for part in options.only:
        bowlab.load_voc2007() if part == "vwa" else bowlab.load_caltech_problems()
    notebook = nbformat.read(NOTEBOOK, 4)
    for cell in notebook.cells:
        tags = set(cell.metadata.get("tags", []))
        if "parameters" in tags:
            cell.source += f"\nglobals().update({settings})"
        elif tags & set(PARTS) - set(options.only):
            cell.source = ""
    # With no folders of kernels to search, the kernel is this Python.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    print(f"Each table goes to {out / 'results.md'} as soon as it is ready.")
    client = NotebookClient(notebook, kernel)
    with client.setup_kernel(env=os.environ | {"BOWLAB_DATASET": ""}, cleanup_kc=True):
        for number, cell in enumerate(progress(notebook.cells, "Cells", slow=True)):
            client.execute_cell(cell, number)
