"""Where bowlab keeps things, and how it writes them."""

import os
import shlex
import sys
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

PACKAGE = Path(__file__).resolve().parents[1]
CHECKOUT = PACKAGE.parent if (PACKAGE.parent / "notebooks").is_dir() else None

PathLike = str | os.PathLike[str]
# What reading a damaged .npz can raise, depending on the byte that was hit.
DAMAGE = (OSError, EOFError, LookupError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


def data_folders() -> list[Path]:
    """The places where data sets are looked for, in order. Downloads go to the first."""
    chosen = os.environ.get("BOWLAB_DATA")
    return ([Path(chosen).expanduser().absolute()] if chosen else []) + _own_folders()


def cache_folder() -> Path:
    """Where results are kept. It is not under BOWLAB_DATA, which may be shared or read-only."""
    chosen = os.environ.get("BOWLAB_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else _own_folders()[0] / "cache"


def _own_folders() -> list[Path]:
    return ([CHECKOUT / "data"] if CHECKOUT else []) + [platformdirs.user_cache_path("bowlab")]


def shell_command(words: str) -> str:
    """A command such as "bowlab fetch voc2007", written so that it works in any terminal."""
    return f"{shlex.quote(Path(sys.executable).as_posix())} -m {words}"


def not_found(kind: str, path: Path) -> FileNotFoundError:
    """The error for a wrong path. A notebook's relative paths start where few expect."""
    return FileNotFoundError(f"There is no {kind} {path}. Relative paths start at {Path.cwd()}.")


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete.

    What a killed process had written is removed by the next write to the same path.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    family = f".bowlab-{zlib.crc32(os.fsencode(path.name)):08x}"
    partial = path.with_name(f"{family}-{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except FileNotFoundError as error:
        # A writer of the same path that finishes first sweeps up ours, and its file stands.
        if error.filename != str(partial) or not path.exists():
            raise
    finally:
        partial.unlink(missing_ok=True)
    for abandoned in path.parent.glob(f"{family}-*.partial"):
        with suppress(OSError):
            abandoned.unlink()
