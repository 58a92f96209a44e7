"""Finding data sets on disk, and fetching their archives."""

import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import pooch
from tqdm.auto import tqdm

from bowlab.runtime.files import data_folders


class Archive(NamedTuple):
    """An official download."""

    url: str
    sha256: str
    last: str  # The file or folder that is put in place last, and so shows that the data is whole.
    inner_tar: str | None = None  # For a zip that only wraps a tar file.


def find_data(name: str) -> Path | None:
    """The first copy of a file or folder in the data folders, if there is one."""
    return next((root / name for root in data_folders() if (root / name).exists()), None)


def require_data(name: str, data_set: str) -> Path:
    """Like `find_data`, with an error that says how to get it."""
    if found := find_data(name):
        return found
    places = ", ".join(map(str, data_folders()))
    raise FileNotFoundError(
        f"There is no {name} in {places}. Run `bowlab fetch {data_set}`, "
        f"or set BOWLAB_DATA to the folder that holds {Path(name).parts[0]}."
    )


def fetch_archive(archive: Archive) -> Path:
    """Download, check and unpack an archive, unless its data is already on disk."""
    if found := find_data(archive.last):
        return found
    root, file_name = data_folders()[0], archive.url.rsplit("/", 1)[1]
    try:
        root.mkdir(parents=True, exist_ok=True)
        with tqdm(desc=file_name, total=1, unit="B", unit_scale=True, leave=False) as bar:
            downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16)
            file = pooch.retrieve(archive.url, archive.sha256, file_name, root, None, downloader)
        with tempfile.TemporaryDirectory(dir=root, prefix=".unpacking") as scratch:
            unpacked = _unpack(Path(file), archive.inner_tar, Path(scratch))
            (unpacked / archive.last).rename(held_back := Path(scratch) / "last")
            _move_into(unpacked, root)
            held_back.rename(root / archive.last)
    except (OSError, ValueError, KeyError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise OSError(
            f"Could not fetch {file_name}: {error}\nTo do it by hand, download {archive.url}, "
            f"save it as {root / file_name} and fetch again."
        ) from error
    return root / archive.last


def _unpack(file: Path, inner_tar: str | None, scratch: Path) -> Path:
    if inner_tar:
        with zipfile.ZipFile(file) as outer:
            file = Path(outer.extract(inner_tar, scratch))
    with tarfile.open(file) as tar:
        tar.extractall(scratch / "members", filter="data")
    return scratch / "members"


def _move_into(source: Path, target: Path) -> None:
    """Merge one folder into another: VOC's two halves share theirs."""
    for entry in list(source.iterdir()):
        if (target / entry.name).is_dir():
            _move_into(entry, target / entry.name)
        elif not (target / entry.name).exists():
            entry.rename(target / entry.name)
