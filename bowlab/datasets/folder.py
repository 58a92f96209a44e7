"""Images from a folder, with a subfolder for each class or a sheet of labels."""

import os
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from bowlab.datasets.decoding import is_picture
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.labels import tidy_name
from bowlab.datasets.pixels import read_picture
from bowlab.datasets.sheet import find_sheet, read_sheet
from bowlab.runtime.files import PathLike, full_path, not_found
from bowlab.runtime.parallel import map_jobs

_SYSTEM_NAMES = {"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir"}
# Such as "train", "Test set", "val2017" and "seg_train", but not "train_station".
_PART_OF_A_SPLIT = re.compile(
    r"(?:.*[\W_])?(train|val|test|dev|eval)(?:ing|id|idation|uation)?"
    r"[\W_]?(?:sets?|data|dataset|images?|imgs?|split|\d+)?",
    re.IGNORECASE,
)
# A row for each image, each stray image with its fault, and the folder of each class.
_Listing = tuple[pd.DataFrame, dict[Path, str], dict[str, Path]]


def load_folder(
    path: PathLike,
    *,
    labels: PathLike | None = None,
    classes: Iterable[str] | None = None,
    skip_unreadable: bool = False,
) -> ImageSet:
    """List the images under `path`, with their classes from its subfolders or from a sheet.

    Folders within a class belong to it. With no subfolders and no sheet, the set has no labels.
    Hidden files and files that are not images are listed in the result's `skipped`.

    Parameters
    ----------
    path : folder
    labels : CSV or Excel file, optional
        A sheet with the columns file, label and perhaps group. It may be in the working folder or
        in `path`. Images that have no row are skipped.
    classes : names, optional
        Load only these classes.
    skip_unreadable : bool
        Move stray images to `skipped`: those that cannot be decoded, those that lie beside the
        class folders, and those that the sheet names but the folder lacks. Otherwise each raises
        an error; one that cannot be decoded does so when it is first read.

    Returns
    -------
    ImageSet
        Sorted by name. A warning tells of skipped images, and of a class left with none.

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
    names = [classes] if isinstance(classes, str) else classes
    wanted = None if names is None else {tidy_name(str(name)) for name in names}
    skipped: dict[Path, str] = {}
    if labels is None:
        table, strays, expected = _from_folders(root, wanted, skipped)
    else:
        table, strays, expected = _from_sheet(root, find_sheet(labels, root), wanted, skipped)
    if strays and (not skip_unreadable or len(strays) > len(table)):
        first = next(iter(strays.values()))
        raise ValueError(f"{root} has {len(strays):,} stray or missing images. {first}")
    if skip_unreadable:
        faults = map_jobs(_fault, list(table.index), "Checking images")
        strays |= {file: fault for file, fault in zip(table.index, faults, strict=True) if fault}
    skipped |= strays
    table = table.drop(index=list(strays), errors="ignore")
    if not len(table):
        raise ValueError(f"There are no readable images in {root}: {_why_empty(root, skipped)}")
    if strays:
        message = f"Skipped {len(strays):,} unreadable or stray images. `skipped` says why."
        warnings.warn(message, stacklevel=2)
    for name in sorted(expected.keys() - set(table.get("label", []))):
        cause = _why_empty(expected[name], skipped)
        if wanted is not None:
            raise ValueError(f"There are no readable images in the class {name}: {cause}")
        skipped[root / name] = f"class with no images: {cause}"
        warnings.warn(f"{name} is left out, as a {skipped[root / name]}", stacklevel=2)
    inside = f"{root}{os.sep}"  # A report prints the reasons, so they hold no whole paths.
    reasons = {
        file.as_posix().removeprefix(f"{root.as_posix()}/"): why.replace(inside, "")
        for file, why in skipped.items()
    }
    columns = {f"{role}s": column.tolist() for role, column in table.items()}
    return ImageSet(table.index, name=root.name, skipped=reasons, **columns)


def _from_folders(root: Path, wanted: set[str] | None, skipped: dict[Path, str]) -> _Listing:
    tops = [top for top in _entries(root) if wanted is None or tidy_name(top.name) in wanted]
    files = list(_walk(tops, (root.resolve(),), skipped))
    folders = {tidy_name(top.name): top for top in tops if top.is_dir() and top not in skipped}
    if wanted is None:
        _refuse_a_split(root, files)
    elif missing := sorted(wanted - set(folders)):
        others = [entry.name for entry in _entries(root) if entry.is_dir()]
        raise ValueError(f"{root} has no folder for {missing}. It has {others}.")
    classed = {
        file: tidy_name(file.parts[len(root.parts)]) for file in files if file.parent != root
    }
    if not classed:
        return pd.DataFrame(index=files), {}, folders
    strays = {
        file: f"{file.name} lies beside the class folders, so its class is unknown. Move it into "
        "a class, or name the folders to load with classes=."
        for file in files
        if file not in classed
    }
    return pd.DataFrame({"label": classed}), strays, folders


def _from_sheet(
    root: Path, sheet: Path, wanted: set[str] | None, skipped: dict[Path, str]
) -> _Listing:
    tops = [top for top in _entries(root) if top.resolve() != sheet]
    files = list(_walk(tops, (root.resolve(),), skipped))
    table, missing = read_sheet(sheet, root, files)
    if unlisted := [file for file in files if file not in table.index]:
        skipped |= dict.fromkeys(unlisted, f"no row in {sheet.name}")
        message = f"Skipped {len(unlisted):,} images with no row in {sheet.name}"
        warnings.warn(f"{message}, such as {unlisted[0].name}.", stacklevel=3)
    table = table if wanted is None else table[table["label"].isin(wanted)]
    return table, missing, dict.fromkeys(wanted or table["label"], root)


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


def _walk(entries: list[Path], above: tuple[Path, ...], skipped: dict[Path, str]) -> Iterator[Path]:
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_NAMES:
            skipped[entry] = "hidden or system file"
        elif entry.is_dir() and entry.resolve() in above:
            skipped[entry] = "link to a folder above it"
        elif entry.is_dir():
            yield from _walk(_entries(entry), (*above, entry.resolve()), skipped)
        elif is_picture(entry):
            yield entry  # Even if it cannot be read, so that reading names it.
        else:
            skipped[entry] = "not an image in a format that bowlab reads"


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.iterdir(), key=lambda entry: unicodedata.normalize("NFC", entry.name))


def _fault(file: Path) -> str | None:
    try:
        read_picture(file)
    except (OSError, ValueError) as error:
        return str(error).removeprefix(f"{file} ") if file.exists() else "is a broken link."
    return None
