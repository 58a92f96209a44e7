"""A digest of the code that is running, which may no longer be the code on disk."""

import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_AT_IMPORT = {file: file.read_bytes() for file in _PACKAGE.rglob("[!.]*.py")}


def code_fingerprint(*parts: str) -> str:
    """A digest of some of bowlab's folders or files, so that new code never meets old results.

    Each file counts both as it was when bowlab was imported and as it is now. So a kernel whose
    source was edited under it keeps its results apart from those of either version.
    """
    digest = hashlib.sha1()
    for path in map(_PACKAGE.joinpath, parts):
        for file in sorted(path.rglob("[!.]*.py")) if path.is_dir() else [path]:
            digest.update(_AT_IMPORT.get(file, b"") + file.read_bytes())
    return digest.hexdigest()
