"""Opening what `save` wrote."""

import importlib
import pkgutil
from typing import Any

from bowlab.runtime.archive import read_archive
from bowlab.runtime.files import PACKAGE, PathLike


def load(path: PathLike) -> Any:
    """Read a saved vocabulary, `…Words` estimator, classifier or transformer. No code is run."""
    # A class becomes known to the format when its module is imported.
    for folder in ("features", "vocabulary", "models"):
        for module in pkgutil.iter_modules([PACKAGE / folder]):
            importlib.import_module(f"bowlab.{folder}.{module.name}")
    return read_archive(path)
