"""Matching the rows of a sheet to the files that they name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from bowlab.datasets.labels import LabelTable, tidy_name
from bowlab.datasets.pixels import Source

_IN_ORDER = "If the rows are already in the images' order, add .to_numpy()."


def in_image_order(values: Any, paths: Sequence[Source], index: pd.Index | None = None) -> Any:
    """Labels or groups, with a row for each image in turn.

    pandas objects follow `index`, if the paths came with one and they have its keys. Otherwise
    their index may name the files. Anything else is taken to be in order already.
    """
    if isinstance(values, Mapping):
        values = pd.Series(values).rename_axis("key")
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    if index is not None and index.equals(values.index):
        return values
    if index is not None and values.index.is_unique and {*index} == {*values.index}:
        return values.loc[index]
    files = [path if isinstance(path, Path) else Path("an array") for path in paths]
    has_text = any(isinstance(key, str | Path) for key in values.index)
    if not has_text and not _numbers_name_files(values, files):
        return values
    found = rows_by_file(values.index, files)
    for file, rows in zip(files, found, strict=True):
        if len(rows) != 1:
            raise ValueError(
                f"The index names files, such as {str(values.index[0])!r}, and has {len(rows)} "
                f"rows for {file}. Give it one row. {_IN_ORDER}"
            )
    return values.iloc[[row for (row,) in found]]


def _numbers_name_files(values: pd.Series | pd.DataFrame, files: list[Path]) -> bool:
    """Whether 12 stands for 012.jpg, or only counts rows, as in a table that has been shuffled.

    pandas gives no name to its own count of rows, so an index with a name was chosen by someone.
    """
    index = values.index
    chosen = index.name is not None
    pattern = r"(?:.*\D)?(\d+)\D*" if chosen else r"(\d+)"
    numbers = [int(m[1]) if (m := re.fullmatch(pattern, file.stem)) else None for file in files]
    if numbers == index.tolist() or len({*numbers}) < len({*files}):
        return False
    share = len({*numbers} & {*index}) / max(len({*numbers}), 1)
    counts_rows = {*index} == {*range(len(index))}
    names_them_all = share == 1 and not counts_rows
    if (chosen or names_them_all) and all(file.stem.isdecimal() for file in files):
        return True
    if isinstance(values, LabelTable) and not chosen:  # An ImageSet's own labels, or some of them.
        return False
    is_default = not chosen and counts_rows and index.is_monotonic_increasing
    if share == 1 or (share > 0.5 and not is_default):
        raise ValueError(
            f"The index holds numbers, which may count rows or name files such as {files[0].name}. "
            f"If they name files, index the rows by the files' whole names. {_IN_ORDER}"
        )
    return False


def rows_by_file(keys: Iterable[Any], files: Sequence[Path]) -> list[list[int]]:
    """Each file's rows: those whose key is the longest ending of its path.

    A key may leave out the suffix, and then a number's leading zeros. Case counts only where a
    key fits as it stands.
    """
    rows_of: dict[Any, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        parts = _parts(re.sub(r"^(\d+)\.0$", r"\1", str(key)))  # A gap makes a column floats.
        rows_of["/".join(parts)].append(row)
        rows_of["/".join(parts).casefold(), "in any case"].append(row)
    found = [next(filter(None, map(rows_of.get, _endings(file))), []) for file in files]
    owners: dict[int, Path] = {}
    for file, rows in zip(files, found, strict=True):
        if rows and owners.setdefault(rows[0], file) != file:
            raise ValueError(
                f"{str(list(keys)[rows[0]])!r} could mean {owners[rows[0]]} or {file}. "
                "Write each file's name with its folder and suffix."
            )
    return found


def _endings(file: Path) -> list[Any]:
    *folders, name = _parts(str(file))
    stem = tidy_name(file.stem)
    names = [name, stem, re.sub(r"^0+(?=\d+$)", "", stem)]
    starts = range(len(folders) + 1)
    endings = ["/".join([*folders[start:], last]) for last in names for start in starts]
    return endings + [(ending.casefold(), "in any case") for ending in endings]


def _parts(path: str) -> list[str]:
    parts = PureWindowsPath(tidy_name(path)).parts  # This takes either kind of slash.
    return [part.strip() for part in parts if part not in ("..", "~")]
