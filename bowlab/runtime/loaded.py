"""A digest of the code that is running, which may no longer be the code on disk."""

import hashlib
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
_sources: dict[Path, bytes] = {}


class SourceRecorder:
    """An entry of `sys.meta_path` that imports nothing, and notes each bowlab module's source."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        spec = PathFinder.find_spec(name, path) if name.startswith("bowlab.") else None
        if spec and spec.origin:
            _sources[Path(spec.origin)] = Path(spec.origin).read_bytes()


def code_fingerprint(*parts: str) -> str:
    """A digest of some of bowlab's folders or files, so that new code never meets old results.

    A module counts as it was when it was last imported or reloaded, and else as it is on disk.
    """
    digest = hashlib.sha1()
    for part in parts:
        path = _PACKAGE / part
        for file in sorted(path.rglob("*.py")) if path.is_dir() else [path]:
            digest.update(_sources.get(file) or file.read_bytes())
    return digest.hexdigest()
