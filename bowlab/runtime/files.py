"""Where bowlab keeps things, and how it writes them."""

import os
import shlex
import stat
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

PACKAGE = Path(__file__).resolve().parents[1]
CHECKOUT = PACKAGE.parent if (PACKAGE.parent / "notebooks").is_dir() else None

PathLike = str | os.PathLike[str]


def full_path(path: PathLike) -> Path:
    """An absolute path, with ~ for home. Links are not followed."""
    return Path(path).expanduser().absolute()


def data_folders() -> list[Path]:
    """The places where data sets are looked for, in order. Downloads go to the first."""
    chosen = os.environ.get("BOWLAB_DATA")
    return [full_path(chosen), *_own_folders()] if chosen else _own_folders()


def results_folder() -> Path:
    """Where results are kept. It is not under BOWLAB_DATA, which may be shared or read-only."""
    cache = os.environ.get("BOWLAB_CACHE") or _own_folders()[0] / "cache"
    return full_path(cache) / "bowlab-results"  # Our own, so that clearing it is safe.


def _own_folders() -> list[Path]:
    users = platformdirs.user_cache_path("bowlab")
    return [CHECKOUT / "data", users] if CHECKOUT else [users]


def shell_command(words: str) -> str:
    """A command such as "bowlab fetch voc2007", written so that it works in any terminal."""
    return f"{shlex.quote(Path(sys.executable).as_posix())} -m {words}"


def not_found(kind: str, path: Path) -> FileNotFoundError:
    """The error for a wrong path. A notebook's relative paths start where few expect."""
    return FileNotFoundError(f"There is no {kind} {path}. Relative paths start at {Path.cwd()}.")


def open_file(path: Path) -> BinaryIO:
    """Open a file to read, with `not_found`'s error if it is missing."""
    try:
        return path.open("rb")
    except FileNotFoundError:
        raise not_found("file", path) from None


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete.

    A file that is there keeps its permissions, and a link to it stays a link. What a killed
    process had written is removed by the next write to the same path.
    """
    old = path.stat() if path.is_file() else None
    path = path.resolve() if old else path
    path.parent.mkdir(parents=True, exist_ok=True)
    family = f".bowlab-{zlib.crc32(os.fsencode(path.name)):08x}"
    partial = path.with_name(f"{family}-{uuid.uuid4().hex}.partial")
    try:
        partial.touch(0o600 if old else 0o666, exist_ok=False)
        with partial.open("r+b") as file:
            yield file
        if old:
            _copy_access(old, partial)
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


def _copy_access(old: os.stat_result, new: Path) -> None:
    with suppress(PermissionError, AttributeError):  # Windows has no owners.
        os.chown(new, -1, old.st_gid)
        os.chown(new, old.st_uid, -1)
    # What one group was allowed is not handed to another.
    withheld = 0 if new.stat().st_gid == old.st_gid else stat.S_IRWXG
    with suppress(PermissionError):  # Memory sticks have no modes.
        new.chmod(stat.S_IMODE(old.st_mode) & ~withheld)
