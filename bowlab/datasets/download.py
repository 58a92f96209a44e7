"""Finding data sets on disk, and fetching their archives."""

import itertools
import os
import shutil
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pooch

from bowlab.runtime.files import data_folders, shell_command
from bowlab.runtime.progress import progress_bar

_PAUSES = (0, 1, 3)  # Seconds before each try of an address.


class Archive(NamedTuple):
    """An official download."""

    url: str
    sha256: str
    last: str  # The file or folder that is put in place last, and so shows that the data is whole.
    inner_tar: str | None = None  # For a zip that only wraps a tar file.
    mirror: str | None = None  # A second address of the same bytes.


def find_data(name: str) -> Path | None:
    """The first copy of a file or folder in the data folders, if there is one."""
    return next((root / name for root in data_folders() if (root / name).exists()), None)


def require_data(name: str, data_set: str) -> Path:
    """Like `find_data`, with an error that says how to get it."""
    if found := find_data(name):
        return found
    places = ", ".join(map(str, data_folders()))
    command = shell_command(f"bowlab fetch {data_set}")
    raise FileNotFoundError(
        f"There is no {name} in {places}. Run `{command}`, "
        f"or set BOWLAB_DATA to the folder that holds {Path(name).parts[0]}."
    )


def fetch_archive(archive: Archive) -> Path:
    """Download, check and unpack an archive, unless its data is already on disk."""
    if found := find_data(archive.last):
        return found
    root = data_folders()[0]
    file = root / PurePosixPath(archive.url).name
    try:
        _download(archive, file)
        with tempfile.TemporaryDirectory(dir=root, prefix=".unpacking") as scratch:
            unpacked = _unpack(file, archive.inner_tar, Path(scratch))
            held_back = (unpacked / archive.last).rename(Path(scratch, "last"))
            for entry in unpacked.iterdir():  # They are merged, as VOC's halves share a folder.
                shutil.copytree(
                    entry, root / entry.name, copy_function=os.replace, dirs_exist_ok=True
                )
            return held_back.rename(root / archive.last)
    except (OSError, ValueError, KeyError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise OSError(
            f"Could not fetch {file.name}: {error}\nTo do it by hand, download {archive.url}, "
            f"save it as {file} and fetch again."
        ) from error


def _download(archive: Archive, file: Path) -> None:
    addresses = [url for url in (archive.url, archive.mirror) if url]
    for url, pause in itertools.product(addresses, _PAUSES):
        time.sleep(pause)
        try:
            with progress_bar(file.name, 1, unit="B", unit_scale=True) as bar:
                downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=30)
                pooch.retrieve(url, archive.sha256, file.name, file.parent, downloader=downloader)
            return
        except (OSError, ValueError) as error:  # A wrong checksum is a ValueError.
            failure = error
    raise failure


def _unpack(file: Path, inner_tar: str | None, scratch: Path) -> Path:
    if inner_tar:
        with zipfile.ZipFile(file) as outer:
            file = Path(outer.extract(inner_tar, scratch))
    folder = (scratch / "members").resolve()
    # Only contents are copied, never links, devices, owners or modes. Python 3.11.2 has no
    # `extractall(filter=)` to see to that.
    with tarfile.open(file) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            target = (folder / member.name).resolve()
            if not target.is_relative_to(folder):
                raise ValueError(f"{member.name} lies outside the archive's folder.")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(tar.extractfile(member).read())  # type: ignore[union-attr]
    return folder
