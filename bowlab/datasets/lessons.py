"""The notebooks' data: the real set if it is on disk, and drawn images otherwise.

Each function prints which it chose. BOWLAB_DATASET=toy makes it the drawn images in any case.
"""

import os

from bowlab.datasets.caltech import CALTECH101, load_caltech101, load_caltech_problems
from bowlab.datasets.download import Archive, find_data
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.toy import make_toy_objects, make_toy_scenes
from bowlab.datasets.voc import VOC_TRAINVAL, load_voc_protocol
from bowlab.runtime.checks import check_count

_FETCHING = {
    CALTECH101: "fetch_caltech101() once (137 MB)",
    VOC_TRAINVAL: "fetch_voc2007() once (911 MB)",
}
_N_PROBLEMS = 9


def lesson_objects() -> ImageSet:
    """The CPM paper's ten classes of Caltech-101 if they are on disk, or else the toy objects.

    Returns
    -------
    ImageSet
        With one class for each image.

    Examples
    --------
    >>> images = lesson_objects()  # doctest: +ELLIPSIS
    Using ...
    """
    images = load_caltech101() if _on_disk(CALTECH101) else make_toy_objects()
    _announce(f"{images.name}: {len(images):,} images of {len(images.classes)} classes", CALTECH101)
    return images


def lesson_problems(count: int = _N_PROBLEMS) -> dict[str, ImageSet]:
    """Some of the problems of `load_caltech_problems`, or else as many draws of the toy objects.

    Parameters
    ----------
    count : int
        How many, from 1 to 9.

    Returns
    -------
    dict
        An ImageSet for each problem's name. The first has the images of `lesson_objects`.

    Examples
    --------
    >>> problems = lesson_problems(2)  # doctest: +ELLIPSIS
    Using 2 problems of ...
    """
    check_count("count", count, most=_N_PROBLEMS)
    if _on_disk(CALTECH101):
        problems = dict(list(load_caltech_problems().items())[:count])
    else:
        smaller = {f"draw {seed}": make_toy_objects(16, seed=seed) for seed in range(1, count)}
        problems = {"draw 0": make_toy_objects(), **smaller}
    source = next(iter(problems.values())).name
    n_images = sum(len(images) for images in problems.values())
    names = ", ".join(problems)
    _announce(f"{count} problems of {source} ({names}): {n_images:,} images", CALTECH101)
    return problems


def lesson_scenes(limit: int | None = None) -> tuple[ImageSet, ImageSet]:
    """Training and test images of VOC 2007 if it is on disk, or else of the toy scenes.

    Parameters
    ----------
    limit : int, optional
        Take about this many of each, at random and keeping the classes' shares.

    Returns
    -------
    train, test : ImageSet
        VOC's trainval and test if both are on disk, and otherwise train and val. An image can
        have several classes.

    Examples
    --------
    >>> train, test = lesson_scenes(50)  # doctest: +ELLIPSIS
    Using ...
    """
    halves = load_voc_protocol() if _on_disk(VOC_TRAINVAL) else make_toy_scenes(160).split()
    train, test = (_subset(images, limit) for images in halves)
    _announce(f"{train.name} ({len(train):,} images) → {test.name} ({len(test):,})", VOC_TRAINVAL)
    return train, test


def _announce(data: str, real: Archive) -> None:
    print(f"Using {data}.")
    if not _on_disk(real):
        print(f"For photographs, call bowlab.{_FETCHING[real]}, then run this notebook again.")


def _on_disk(archive: Archive) -> bool:
    return os.environ.get("BOWLAB_DATASET") != "toy" and find_data(archive.last) is not None


def _subset(images: ImageSet, limit: int | None) -> ImageSet:
    if limit is None or check_count("limit", limit) >= len(images):
        return images
    subset, _ = images.split(limit / len(images))
    subset.name += " subset"
    return subset
