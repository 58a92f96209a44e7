"""Tables as CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from bowlab.runtime.files import PathLike, atomic_write


def save_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table, such as `vocabulary.table()`, as UTF-8 CSV.

    Text that a spreadsheet would run as a formula is given a leading apostrophe.

    Parameters
    ----------
    table : DataFrame
        Its index is written too, unless that only counts the rows.
    path : file

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_table(pd.DataFrame({"name": ["=wheel"]}), f"{folder}/words.csv")
    ...     pd.read_csv(f"{folder}/words.csv")["name"].item()
    "'=wheel"
    """
    unnamed = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    flat = table if unnamed else table.reset_index()
    with atomic_write(Path(path).expanduser()) as file:
        safe = flat.astype(object).map(_as_text).rename(columns=_as_text)
        safe.to_csv(file, index=False, encoding="utf-8-sig")  # Excel needs the mark.


def _as_text(value: object) -> object:
    runs = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if runs else value
