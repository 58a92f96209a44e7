"""Reading labels and groups as people hold them: lists, columns of a spreadsheet, or tables."""

from typing import Any

import numpy as np
import pandas as pd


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
