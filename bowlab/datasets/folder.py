"""Images from a folder with a subfolder for each class."""

import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.decoding import FORMATS, UNSUPPORTED, is_picture
from bowlab.datasets.pixels import read_picture
from bowlab.runtime.files import PathLike
from bowlab.runtime.parallel import map_jobs

_SYSTEM_NAMES = {"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir"}
_SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "test", "testing"}


def load_folder(
    path: PathLike, *, classes: Iterable[str] | None = None, skip_unreadable: bool = False
) -> ImageSet:
    """List the images under `path`, which has a folder for each class.

    Folders within a class belong to it. A folder of images with no subfolders gives a set without
    labels. Hidden files and files that are not images are listed in the result's `skipped`.

    Parameters
    ----------
    path : folder
    classes : names, optional
        Load only these classes.
    skip_unreadable : bool
        Decode every image now, and move those that fail to `skipped`. Otherwise such an image
        raises an error when it is first read.
    """
    root = Path(path).expanduser().absolute()
    if not root.is_dir():
        raise FileNotFoundError(f"There is no folder {root}.")
    skipped: dict[Path, str] = {}
    tops = _entries(root) if classes is None else _class_folders(root, classes)
    files = list(_walk(tops, (root.resolve(),), skipped))
    if skip_unreadable:
        faults = list(map_jobs(_fault, files, "Checking images"))
        skipped |= {file: fault for file, fault in zip(files, faults, strict=True) if fault}
        files = [file for file in files if file not in skipped]
    if not files:
        raise ValueError(f"There are no readable images in {root}.")
    loose = [file for file in files if file.parent == root]
    if 0 < len(loose) < len(files):
        raise ValueError(
            f"{loose[0]} lies beside the class folders, so its class is unknown ({len(loose)} in "
            "all). Move such images into a class, or name the folders to load with classes=."
        )
    routes = [file.relative_to(root).parts for file in files]
    labels = None if loose else [_composed(route[0]) for route in routes]
    used = {root / route[0] for route in routes}
    nested = all(len(route) > 2 for route in routes)
    if classes is None and nested and {top.name.lower() for top in used} <= _SPLIT_NAMES:
        raise ValueError(
            f"{root} holds the parts of a split, not classes. Load each, such as {min(used)}. "
            "If these folders are the classes, name them with classes=."
        )
    for top in [top for top in tops if top not in used and top not in skipped]:
        if classes is not None:
            raise ValueError(f"There are no readable images in {top}.")
        skipped[top] = "folder with no images"
    reasons = {file.relative_to(root).as_posix(): reason for file, reason in skipped.items()}
    return ImageSet(files, labels, name=root.name, skipped=reasons)


def _class_folders(root: Path, classes: Iterable[str]) -> list[Path]:
    wanted = {_composed(str(name)) for name in ([classes] if isinstance(classes, str) else classes)}
    folders = {_composed(entry.name): entry for entry in _entries(root) if entry.is_dir()}
    if missing := sorted(wanted - set(folders)):
        raise ValueError(f"{root} has no folder for {missing}. It has {list(folders)}.")
    return [folders[name] for name in sorted(wanted)]


def _walk(entries: list[Path], above: tuple[Path, ...], skipped: dict[Path, str]) -> Iterator[Path]:
    formats = Image.registered_extensions()
    for entry in entries:
        suffix = entry.suffix.lower()
        if entry.name.startswith(".") or entry.name in _SYSTEM_NAMES:
            skipped[entry] = "hidden or system file"
        elif entry.is_dir() and entry.resolve() in above:
            skipped[entry] = "link to a folder above it"
        elif entry.is_dir():
            yield from _walk(_entries(entry), (*above, entry.resolve()), skipped)
        elif formats.get(suffix) in FORMATS or suffix in UNSUPPORTED or is_picture(entry):
            yield entry  # Even if it cannot be read, so that reading names it.
        else:
            skipped[entry] = "not an image"


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.iterdir(), key=lambda entry: _composed(entry.name))


def _fault(file: Path) -> str | None:
    try:
        read_picture(file)
    except (OSError, ValueError) as error:
        return str(error).removeprefix(f"{file} ")
    return None


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter; other systems join them."""
    return unicodedata.normalize("NFC", name)
