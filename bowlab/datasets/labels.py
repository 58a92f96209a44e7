"""Reading labels and groups as people hold them: lists, columns of a spreadsheet, or tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from bowlab.datasets.pixels import Source


class LabelTable(pd.DataFrame):
    """A table that has been read: 1 is present, -1 absent and 0 left out, whichever of them occur.

    Its rows keep that meaning. Anything else computed from it is a plain DataFrame.
    """

    def take(self, *arguments: Any, **options: Any) -> "LabelTable":
        return LabelTable(super().take(*arguments, **options))


def read_labels(labels: Any, n_images: int) -> np.ndarray | LabelTable:
    """A new array of classes, or a new table with a column for each class."""
    shape = np.shape(labels)
    is_table = len(shape) == 2 and (shape[1] > 1 or isinstance(labels, pd.DataFrame))
    if not is_table:
        return read_column(labels, n_images, "label")
    if len(labels) != n_images:
        raise ValueError(f"{n_images} images need {n_images} rows of labels, not {len(labels)}.")
    table = pd.DataFrame(labels).reset_index(drop=True)
    if not table.astype(object).isin([1, 0, -1]).all(axis=None):
        raise ValueError(
            "A table of labels holds only 1, -1 and 0, in a column for each class. "
            'For names of classes give one column, such as table["label"].'
        )
    table = table.astype(np.int8)
    if not isinstance(labels, LabelTable) and not (table == -1).any(axis=None):
        table = 2 * table - 1  # An indicator matrix, whose 0 means absent.
    return LabelTable(table, copy=True)


def read_groups(groups: Any, n_images: int) -> np.ndarray:
    """A new array of groups. Folders, dates and other objects become text, which can be saved."""
    column = read_column(groups, n_images, "group")
    return column.astype(str) if column.dtype == object else column


def read_column(values: Any, n_images: int, noun: str) -> np.ndarray:
    """A new array with a name or a number for each image."""
    if np.shape(values) not in [(n_images,), (n_images, 1)]:
        raise ValueError(
            f"{n_images} images need {n_images} {noun}s, not shape {np.shape(values)}."
        )
    entries = np.asarray(values, object).ravel()
    if (missing := pd.isna(entries)).any():
        raise ValueError(f"Image {missing.argmax()} has no {noun}. Give it one, or remove it.")
    return np.array(entries.tolist())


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
