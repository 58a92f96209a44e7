"""A sheet of file, label and perhaps group, as people save it in CSV or Excel."""

import io
import re
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError

from bowlab.datasets.labels import tidy_name
from bowlab.datasets.matching import rows_by_file
from bowlab.runtime.files import PathLike, full_path, not_found

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PICTURE = "(image|img|photo|picture)"
_HEADINGS = {  # For each column, the best first. Case, spaces and punctuation do not count.
    "file": ["file", f"{_PICTURE}?(files?(name|path)?|path)", f"{_PICTURE}(s|name|id)?", "id|name"],
    "label": [
        "label",
        "(labels?|class|category|species)(name)?",
        "(label|class|category)id|target",
    ],
    "group": ["group", "group(s|id|name)", "(patient|subject|specimen)(id)?"],
}
_NO_VALUE = r"|#N/A|#NAME\?|#(REF|VALUE|DIV/0)!"  # An empty cell, or a formula that failed.


def find_sheet(path: PathLike, root: Path) -> Path:
    """A relative path may start where the notebook is, or in the folder of images."""
    places = (full_path(path), root / Path(path).expanduser())
    found = sorted({place.resolve() for place in places if place.is_file()})
    if not found:
        raise not_found(f"sheet {path}, here or in", root)
    if found[0].read_bytes() != found[-1].read_bytes():
        raise ValueError(f"{path} could mean {found[0]} or {found[1]}. Give its whole path.")
    return found[0]


def read_sheet(sheet: Path, root: Path, files: list[Path]) -> tuple[pd.DataFrame, dict[Path, str]]:
    """The label and perhaps group of each file that has a row, and the files that are missing."""
    try:
        return _matched(_columns(_cells(sheet)), root, files)
    except (ValueError, CalamineError) as error:
        raise ValueError(f"{sheet} cannot be used: {error}") from error


def _cells(sheet: Path) -> pd.DataFrame:
    """Every cell as text, by its row's number. Past the end of a line of CSV there is NaN."""
    options: dict[str, Any] = {"header": None, "dtype": str, "keep_default_na": False}
    if sheet.suffix.lower() in _WORKBOOKS:
        tabs = pd.read_excel(sheet, sheet_name=None, engine="calamine", **options)
        headed = [name for name, tab in tabs.items() if _header(tab) is not None]
        if len(headed) > 1:
            raise ValueError(f"its tabs {headed} all hold labels. Save the right one by itself.")
        cells = tabs[(headed or list(tabs))[0]]
    else:
        text = sheet.read_text("utf-8-sig", errors="replace")
        if "\0" in text:
            raise ValueError('it is not UTF-8 text. Save it as "CSV UTF-8", or as .xlsx.')
        # pandas would guess the separator and the width from the first line, which may be a title.
        lines = text.split("\n")
        mark = max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
        options |= {"sep": mark, "names": range(1 + max(line.count(mark) for line in lines))}
        cells = pd.read_csv(
            io.StringIO(text),
            engine="python",
            skip_blank_lines=False,
            skipinitialspace=True,
            **options,
        )
    return cells.map(tidy_name).set_axis(cells.index + 1)


def _header(cells: pd.DataFrame) -> int | None:
    """The first row that has headings for both files and labels."""
    rows = cells.head(100).iterrows()
    return next((n for n, row in rows if _headed(row, "file") and _headed(row, "label")), None)


def _headed(row: pd.Series, role: str) -> list[int]:
    """The columns that have the best heading for a role."""
    words = {column: re.sub(r"[\W_]", "", str(cell)).lower() for column, cell in row.items()}
    fits = ([c for c in words if re.fullmatch(heading, words[c])] for heading in _HEADINGS[role])
    return next(filter(None, fits), [])


def _columns(cells: pd.DataFrame) -> pd.DataFrame:
    """The columns file, label and perhaps group. With no header they are in that order."""
    filled = cells.fillna("") != ""
    if (header := _header(cells)) is None:
        table = cells.loc[filled.sum(axis=1) > 1, filled.any()]
        if table.empty or table.shape[1] > 3:
            raise _no_header(cells[filled.any(axis=1)])
        return table.set_axis(list(_HEADINGS)[: table.shape[1]], axis=1).rename_axis("no header")
    headings, filled = cells.loc[header], filled.loc[header + 1 :]
    if (spills := filled.loc[:, headings.isna()].any(axis=1)).any():
        raise ValueError(
            f"row {spills.idxmax()} has more cells than the header. "
            "Put quotes round text that holds a comma."
        )
    table = pd.DataFrame(index=filled.index)
    for role in _HEADINGS:
        if len(columns := _headed(headings, role)) > 1:
            raise ValueError(
                f"any of the columns {headings[columns].tolist()} could be the {role}. "
                f'Call only the right one "{role}".'
            )
        if columns and (role != "group" or filled[columns[0]].any()):
            table[role] = cells.loc[header + 1 :, columns[0]]
    return table


def _no_header(cells: pd.DataFrame) -> ValueError:
    start = cells.head(1).dropna(axis=1).to_numpy().ravel().tolist()
    return ValueError(
        f'it needs a column headed "file" and one headed "label", and it starts with {start}.'
    )


def _matched(
    table: pd.DataFrame, root: Path, files: list[Path]
) -> tuple[pd.DataFrame, dict[Path, str]]:
    table, present = table.fillna(""), set(files)
    keys = [root / key if root / key in present else key for key in table["file"]]
    named = zip(files, rows_by_file(keys, files), strict=True)
    owners = {table.index[row]: file for file, rows in named for row in rows}
    if table.index.name == "no header" and table.index[0] not in owners:
        raise _no_header(table)
    rows = table.loc[list(owners)].assign(file=list(owners.values())).drop_duplicates()
    if (twice := rows["file"].duplicated()).any():
        file = rows["file"][twice.idxmax()]
        numbers = rows.index[rows["file"] == file]
        raise ValueError(f"rows {numbers[0]} and {numbers[1]} disagree about {file}.")
    for (row, role), cell in rows.drop(columns="file").stack().items():
        if re.fullmatch(_NO_VALUE, cell):
            raise ValueError(f"row {row} has no {role}. Give it one, or remove the row.")
        if "\ufffd" in cell:
            raise ValueError(f'row {row} is not UTF-8 text. Save the sheet as "CSV UTF-8".')
    unused = table.drop(index=list(owners)).query("label != ''")  # The others are notes or empty.
    missing = {
        root / key: f"Row {row} of the sheet names an image that is not in the folder: {key!r}."
        for row, key in unused["file"].items()
    }
    return rows.set_index("file"), missing
