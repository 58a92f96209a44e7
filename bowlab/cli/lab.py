"""Open the notebooks. Other options go to JupyterLab."""

import io
import json
import os
import subprocess
import sysconfig
import tempfile
from argparse import ArgumentParser, Namespace
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

from bowlab.runtime.files import CHECKOUT, PACKAGE, atomic_write

# By name, since a teacher's checkout may hold worked copies beside them.
LESSONS = (
    "notebooks/00_first_words.ipynb",
    "notebooks/01_data_subset.ipynb",
    "notebooks/02_cpm_curve.ipynb",
    "notebooks/03_refinement.ipynb",
    "notebooks/04_kmeans_comparison.ipynb",
    "notebooks/05_vwa_on_voc.ipynb",
    "notebooks/06_your_images.ipynb",
    "notebooks/07_beyond_sift.ipynb",
)
_OTHERS = ("notebooks/reproduction.ipynb", "docs/*.md", "docs/demo.html", "docs/figures/*.png")
_IN_EVERY_RELEASE = LESSONS[1]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--folder", type=Path, help="where to keep your copy of the notebooks")
    parser.add_argument(
        "--copy-only", action="store_true", help="make the copy, such as a hand-out, and stop"
    )


def run(options: Namespace) -> None:
    checkout = None if options.copy_only else CHECKOUT
    folder = options.folder or _enclosing_copy() or checkout or Path("bowlab-work")
    folder = folder.expanduser().resolve()
    copy = folder if folder == checkout else copy_notebooks(folder)
    if options.copy_only:
        return
    from jupyterlab.labapp import main as jupyterlab

    # `make lab` activates no environment, and JupyterLab's terminals should find `bowlab`.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    settings = [
        f"--ServerApp.root_dir={folder}",
        f"--LabApp.default_url=/lab/tree/{(copy / LESSONS[0]).relative_to(folder).as_posix()}",
        "--allow-root",  # In a container there is often no other user.
    ]
    jupyterlab(argv=[*settings, *options.others])


def copy_notebooks(folder: Path) -> Path:
    """Give a folder the notebooks, the manual and the demo page, and return where they are.

    No file is ever replaced. If the folder holds another release's copy, this one's goes into a
    folder of its own.
    """
    release = f"bowlab-{version('bowlab')}"
    if (folder / _IN_EVERY_RELEASE).exists() and not (folder / f".{release}").exists():
        print(f"The notebooks of an earlier release, and your work, stay in {folder}/notebooks.")
        folder /= release
    with tempfile.TemporaryDirectory() as scratch:
        handouts = _handouts(_pristine(Path(scratch)))
    for name, content in {f".{release}": b"", **handouts}.items():
        if not (folder / name).exists():
            with atomic_write(folder / name) as file:
                file.write(content)
    print(f"Your notebooks are in {folder}/notebooks. The manual and demo.html are in docs.")
    return folder


def _enclosing_copy() -> Path | None:
    """The work folder that the user is in, if any. A clone of the project is not one."""
    for folder in [Path.cwd(), *Path.cwd().parents]:
        if (folder / _IN_EVERY_RELEASE).exists() and not (folder / "bowlab" / "cli").exists():
            return folder
    return None


def _pristine(scratch: Path) -> Path:
    """A folder with the project's files as last committed, so without answers pasted in since."""
    if CHECKOUT is None:
        return PACKAGE
    if not (CHECKOUT / ".git").exists():
        print(f"{CHECKOUT} is not a git clone, so any edits to its notebooks are copied too.")
        return CHECKOUT
    command = ["git", "archive", "--format=zip", "HEAD", "docs", "notebooks"]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True)
    if done.returncode:
        raise OSError(f"git could not read the committed notebooks: {done.stderr.decode()}")
    ZipFile(io.BytesIO(done.stdout)).extractall(scratch)
    return scratch


def _handouts(source: Path) -> dict[str, bytes]:
    files = [file for pattern in LESSONS + _OTHERS for file in source.glob(pattern)]
    files = [file for file in files if "solution" not in file.name.lower()]
    return {str(file.relative_to(source)): _clean(file) for file in files}


def _clean(path: Path) -> bytes:
    """A file's content. A notebook loses its solutions, and its outputs, which may be private."""
    if path.suffix != ".ipynb":
        return path.read_bytes()
    notebook = json.loads(path.read_bytes())
    notebook["metadata"].pop("widgets", None)
    notebook["cells"] = [
        cell for cell in notebook["cells"] if "solution" not in cell["metadata"].get("tags", [])
    ]
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1).encode()
