"""Open the notebooks. Other options go to JupyterLab."""

import hashlib
import itertools
import json
import os
import sysconfig
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from bowlab.runtime.files import CHECKOUT, PACKAGE, atomic_write

# By name, since a teacher's checkout may hold worked copies beside them.
LESSONS = (
    "01_data_subset.ipynb",
    "02_cpm_curve.ipynb",
    "03_refinement.ipynb",
    "04_kmeans_comparison.ipynb",
    "05_vwa_on_voc.ipynb",
    "06_your_images.ipynb",
    "07_beyond_sift.ipynb",
)
# For each file of a work folder, the digests of the editions that were handed out.
_RECORD = ".bowlab-editions.json"
_FIRST_RECORD = Path(__file__).with_name("editions-0.1.0.json")  # That release kept none.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--folder", type=Path, help="where to keep your copy of the notebooks")


def run(options: Namespace) -> None:
    from jupyterlab.labapp import main as jupyterlab

    folder = options.folder or _enclosing_copy() or CHECKOUT or Path("bowlab-work")
    folder = folder.expanduser().resolve()
    if folder != CHECKOUT:
        copy_notebooks(folder)
    # `make lab` activates no environment, and JupyterLab's terminals should find `bowlab`.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    settings = [
        f"--ServerApp.root_dir={folder}",
        f"--LabApp.default_url=/lab/tree/notebooks/{LESSONS[0]}",
        "--allow-root",  # In a container there is often no other user.
    ]
    jupyterlab(argv=[*settings, *options.others])


def copy_notebooks(folder: Path) -> Path:
    """Give a folder the notebooks, without outputs, and the manual that they link to.

    An older copy is renewed if it was never edited. Otherwise it stays, and the new one goes
    beside it.
    """
    editions = json.loads(_FIRST_RECORD.read_bytes())
    with suppress(FileNotFoundError, ValueError):
        editions |= json.loads((folder / _RECORD).read_bytes())
    for name, content in _handouts().items():
        target = folder / name
        latest = _digest(content)
        known = editions.get(name, [])
        present = _digest(target.read_bytes()) if target.exists() else None
        if present is None:
            _write(target, content)
        elif present != latest and present in known:
            _write(target, content)
            print(f"Renewed {name}.")
        elif latest not in [present, *known]:
            beside = _free_name(target)
            _write(beside, content)
            print(f"Kept your edited {name}. The new edition is beside it, as {beside.name}.")
        editions[name] = sorted({*known, latest})
    _write(folder / _RECORD, json.dumps(editions).encode())
    return folder


def _enclosing_copy() -> Path | None:
    """The work folder that the user is in, if any. A clone of the project is not one."""
    for folder in [Path.cwd(), *Path.cwd().parents]:
        has_lessons = (folder / _RECORD).exists() or (folder / "notebooks" / LESSONS[0]).exists()
        if has_lessons and not (folder / "bowlab" / "cli").exists():
            return folder
    return None


def _handouts() -> dict[str, bytes]:
    source = CHECKOUT or PACKAGE
    handouts = {f"notebooks/{name}": _unrun(source / "notebooks" / name) for name in LESSONS}
    for file in [*source.glob("docs/*.md"), *source.glob("docs/figures/*.png")]:
        if "solution" not in file.name.lower():
            handouts[file.relative_to(source).as_posix()] = file.read_bytes()
    return handouts


def _unrun(path: Path) -> bytes:
    """A notebook without its outputs, which could show the images of whoever ran it last."""
    notebook = json.loads(path.read_bytes())
    notebook["metadata"].pop("widgets", None)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1).encode()


def _digest(content: bytes) -> str:
    """Of a notebook, only what is typed counts: running and saving it is no edit."""
    with suppress(ValueError, LookupError, TypeError):
        cells = json.loads(content)["cells"]
        typed = [(cell["cell_type"], "".join(cell["source"]).strip()) for cell in cells]
        content = json.dumps([(kind, text) for kind, text in typed if text]).encode()
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _free_name(path: Path) -> Path:
    endings = itertools.chain(["new"], (f"new-{number}" for number in itertools.count(2)))
    names = (path.with_stem(f"{path.stem}-{ending}") for ending in endings)
    return next(name for name in names if not name.exists())


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)
