"""Images from a folder with a subfolder for each class."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from bowlab.datasets.decoding import FORMATS, UNSUPPORTED, is_picture
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.pixels import read_picture
from bowlab.runtime.files import PathLike, full_path, not_found
from bowlab.runtime.parallel import map_jobs

_SYSTEM_NAMES = {"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir"}
# Such as "train", "Test set", "val2017" and "seg_train", but not "train_station".
_PART_OF_A_SPLIT = re.compile(
    r"(?:.*[\W_])?(train|val|test|dev|eval)(?:ing|id|idation|uation)?"
    r"[\W_]?(?:sets?|data|dataset|images?|imgs?|split|\d+)?",
    re.IGNORECASE,
)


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

    Returns
    -------
    ImageSet
        Sorted by name. A warning tells of unreadable images, and of a class left with none.

    Examples
    --------
    >>> import bowlab
    >>> folder = bowlab.make_toy_objects(2).paths[0].parents[1]
    >>> load_folder(folder, classes=["bus", "owl"]).labels.tolist()
    ['bus', 'bus', 'owl', 'owl']
    """
    root = full_path(path)
    if not root.is_dir():
        raise not_found("folder", root)
    skipped: dict[Path, str] = {}
    tops = _entries(root) if classes is None else _class_folders(root, classes)
    files = list(_walk(tops, (root.resolve(),), skipped))
    if classes is None:
        _refuse_a_split(root, files)
    unreadable = _faults(files) if skip_unreadable else {}
    skipped |= unreadable
    files = [file for file in files if file not in unreadable]
    if not files:
        raise ValueError(f"There are no readable images in {root}: {_why_empty(root, skipped)}")
    labels = _labels(root, files)
    if unreadable:
        warnings.warn(
            f"Skipped {len(unreadable):,} unreadable images. The result's `skipped` says why.",
            stacklevel=2,
        )
    folders = [top for top in tops if top.is_dir() and top not in skipped]
    for empty in [folder for folder in folders if _composed(folder.name) not in (labels or ())]:
        cause = _why_empty(empty, skipped)
        if classes is not None:
            raise ValueError(f"There are no readable images in {empty}: {cause}")
        skipped[empty] = f"folder with no images: {cause}"
        warnings.warn(f"{empty.name} is left out, as a {skipped[empty]}", stacklevel=2)
    reasons = {file.relative_to(root).as_posix(): reason for file, reason in skipped.items()}
    return ImageSet(files, labels, name=root.name, skipped=reasons)


def _labels(root: Path, files: list[Path]) -> list[str] | None:
    loose = [file for file in files if file.parent == root]
    if 0 < len(loose) < len(files):
        raise ValueError(
            f"{loose[0]} lies beside the class folders, so its class is unknown ({len(loose)} in "
            "all). Move such images into a class, or name the folders to load with classes=."
        )
    return None if loose else [_composed(file.parts[len(root.parts)]) for file in files]


def _refuse_a_split(root: Path, files: list[Path]) -> None:
    """One folder called "train" may hold trains. Beside "test", or alone above classes, not."""
    routes = [file.parts[len(root.parts) :] for file in files if file.parent != root]
    tops = sorted({route[0] for route in routes})
    roles = {top: found[1].lower() for top in tops if (found := _PART_OF_A_SPLIT.fullmatch(top))}
    alone_above_classes = len(tops) == len(roles) == 1 and all(len(route) > 2 for route in routes)
    if len(set(roles.values())) > 1 or alone_above_classes:
        raise ValueError(
            f"{root} holds the parts of a split ({', '.join(roles)}), not classes. Load each, such "
            f"as {root / min(roles)}. If these folders are the classes, name them with classes=."
        )


def _why_empty(folder: Path, skipped: dict[Path, str]) -> str:
    """Every reason for which a folder's files were skipped, each with its count and a file."""
    by_reason = defaultdict(list)
    for file, reason in skipped.items():
        if file.is_relative_to(folder):
            by_reason[reason.rstrip(".")].append(file.name)
    causes = [f"{len(names):,} like {names[0]} ({reason})" for reason, names in by_reason.items()]
    return f"it holds {'; '.join(causes) or 'no files'}."


def _class_folders(root: Path, classes: Iterable[str]) -> list[Path]:
    names = [classes] if isinstance(classes, str) else classes
    wanted = {_composed(str(name)) for name in names}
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
            skipped[entry] = "not an image in a format that bowlab reads"


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.iterdir(), key=lambda entry: _composed(entry.name))


def _faults(files: list[Path]) -> dict[Path, str]:
    faults = map_jobs(_fault, files, "Checking images")
    return {file: fault for file, fault in zip(files, faults, strict=True) if fault}


def _fault(file: Path) -> str | None:
    try:
        read_picture(file)
    except (OSError, ValueError) as error:
        return str(error).removeprefix(f"{file} ")
    return None


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter; other systems join them."""
    return unicodedata.normalize("NFC", name)
