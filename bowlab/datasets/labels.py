"""Reading labels and groups as people hold them: lists, columns of a spreadsheet, or tables."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from bowlab.runtime.checks import check_count

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_VOC_RATIO = 10  # VOC's tables hold about ninety -1 for each 0.


class LabelTable(pd.DataFrame):
    """A table whose `attrs["absent"]` is known, even for rows in which that mark does not occur.

    Its rows keep that meaning. Anything else computed from it is a plain DataFrame.
    """

    def take(self, *arguments: Any, **options: Any) -> "LabelTable":
        rows = LabelTable(super().take(*arguments, **options))
        rows.attrs = self.attrs
        return rows


def label_table(table: Any, *, absent: int) -> LabelTable:
    """Say what 0 and -1 mean, in a table of labels that holds both.

    Parameters
    ----------
    table : DataFrame or (images, classes) array
        A column for each class, in which 1 means present.
    absent : 0 or -1
        The mark that means absent. The other one means unsure or difficult. Such an image is left
        out when that class is trained and scored.

    Returns
    -------
    DataFrame
        The same marks, for `ImageSet`, `with_labels` or `fit`.

    Examples
    --------
    >>> from bowlab import ImageSet
    >>> table = label_table(pd.DataFrame({"cat": [1, 0, -1]}), absent=0)
    >>> ImageSet(["cat.jpg", "dog.jpg", "blurred.jpg"], table).classes.tolist()
    ['cat']
    """
    if not pd.DataFrame(table).astype(object).isin([1, 0, -1]).all(axis=None):
        raise ValueError(
            "A table of labels holds only 1, -1 and 0, in a column for each class. "
            'For names of classes give one column, such as table["label"].'
        )
    stated = LabelTable(pd.DataFrame(table).astype(np.int8), copy=True)
    stated.attrs["absent"] = check_count("absent", absent, -1, 0)
    return stated


def absent_mark(labels: Any) -> int:
    """The mark that means absent, in a table that has been read or in one of its columns."""
    return getattr(labels, "attrs", {}).get("absent", -1)


def signs(labels: Any) -> np.ndarray:
    """Labels that have been read, as an array. In a table 1 is present, -1 absent, 0 left out."""
    marks = np.asarray(labels)
    return marks if absent_mark(labels) == -1 else np.where(marks == 1, marks, -1 - marks)


def read_labels(labels: Any, n_images: int) -> np.ndarray | LabelTable:
    """A new array of classes, or a new table with a column for each class."""
    shape = np.shape(labels)
    is_table = len(shape) == 2 and (shape[1] > 1 or isinstance(labels, pd.DataFrame))
    if not is_table:
        return read_column(labels, n_images, "label")
    if len(labels) != n_images:
        raise ValueError(f"{n_images} images need {n_images} rows of labels, not {len(labels)}.")
    table = label_table(labels, absent=_evident_absent_mark(labels))
    table.index = pd.RangeIndex(n_images)
    table.columns = read_column(table.columns, shape[1], "class name").tolist()
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"The table of labels has two columns for {twice!r}. Keep one.")
    return table


def _evident_absent_mark(table: Any) -> int:
    if isinstance(table, LabelTable):
        return absent_mark(table)
    ones, zeros, minus_ones = (pd.DataFrame(table).eq(mark).sum().sum() for mark in (1, 0, -1))
    commoner = -1 if minus_ones > zeros else 0
    # pandas hands `attrs` on to slices, but also to tables that were computed from them.
    is_slice = getattr(table, "attrs", {}).get("absent") == commoner
    is_like_voc = zeros <= min(ones, minus_ones / _VOC_RATIO)
    if zeros and minus_ones and not (is_slice or is_like_voc):
        raise ValueError(
            f"This table of labels holds both 0 ({zeros:,} of them) and -1 ({minus_ones:,}), so "
            "either could mean absent. If 0 means absent and -1 unsure, give "
            "bowlab.label_table(table, absent=0). If -1 means absent and 0 difficult, as in VOC, "
            "give bowlab.label_table(table, absent=-1)."
        )
    return commoner


def read_column(values: Any, n_images: int, noun: str) -> np.ndarray:
    """A new array with a name or a number for each image. Names that look alike are made equal."""
    if np.shape(values) not in [(n_images,), (n_images, 1)]:
        raise ValueError(
            f"{n_images} images need {n_images} {noun}s, not shape {np.shape(values)}."
        )
    entries = [tidy_name(entry) for entry in np.asarray(values, object).ravel()]
    spellings: dict[str, str] = {}
    for image, entry in enumerate(entries):
        if pd.isna(entry) or entry == "":
            raise ValueError(f"Image {image} has no {noun}. Give it one, or remove it.")
        if isinstance(entry, str) and spellings.setdefault(folded(entry), entry) != entry:
            raise ValueError(
                f"The {noun}s {spellings[folded(entry)]!r} and {entry!r} differ only in the case "
                "or form of their letters. Spell them alike, or give them clearly different names."
            )
    column = np.array(entries)
    # Folders, dates and other objects become text, which can be saved.
    return column.astype(str) if noun == "group" and column.dtype == object else column


def tidy_name(name: Any) -> Any:
    """Text without stray spaces, in one Unicode form. Anything else stays as it is."""
    if not isinstance(name, str):
        return name
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", name)).split())


def folded(name: Any) -> str:
    """A form that is the same for names that differ only in case, or in the width of letters."""
    return unicodedata.normalize("NFKC", str(name)).casefold()
