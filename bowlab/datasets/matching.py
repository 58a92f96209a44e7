"""Matching the rows of a sheet to the files that they name."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from bowlab.datasets.pixels import Source


def in_image_order(values: Any, paths: Sequence[Source], index: pd.Index | None = None) -> Any:
    """Labels or groups, with a row for each image in turn.

    pandas objects follow `index`, if the paths came with one and they have its keys. Otherwise an
    index of text names the files. Anything else is taken to be in order already.
    """
    if isinstance(values, Mapping):
        values = pd.Series(values)
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    if index is not None and index.equals(values.index):
        return values
    if index is not None and values.index.is_unique and {*index} == {*values.index}:
        return values.loc[index]
    if not all(isinstance(key, str | Path) for key in values.index):
        return values
    return values.iloc[_rows_by_file(values.index, paths)]


def _rows_by_file(keys: pd.Index, paths: Sequence[Source]) -> list[int]:
    """Each file's row: the one whose key is the longest ending of its path, suffix or not."""
    rows_of = defaultdict(list)
    for row, key in enumerate(keys):
        parts = PureWindowsPath(key).parts  # This takes either kind of slash.
        rows_of[tuple(part for part in parts if part not in ("..", "~"))].append(row)
    owners: dict[int, Path] = {}
    chosen = []
    for number, path in enumerate(paths):
        name = path if isinstance(path, Path) else Path(f"image {number}")
        rows = next((rows_of[ending] for ending in _endings(name) if ending in rows_of), [])
        if len(rows) != 1:
            raise ValueError(
                f"The index names files, such as {str(keys[0])!r}, and has {len(rows)} rows for "
                f"{name}. Give it one row. If the rows are in the images' order, add .to_numpy()."
            )
        if owners.setdefault(rows[0], name) != name:
            raise ValueError(
                f"{str(keys[rows[0]])!r} could mean {owners[rows[0]]} or {name}. "
                "Put their folders in the index too."
            )
        chosen.append(rows[0])
    return chosen


def _endings(path: Path) -> list[tuple[str, ...]]:
    *folders, name = PureWindowsPath(path).parts
    starts = range(len(folders) + 1)
    return [(*folders[start:], last) for last in (name, path.stem) for start in starts]
