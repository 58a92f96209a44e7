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

_HINT = "For photographs, call bowlab.{} once ({}), then run this notebook again."
_CALTECH_HINT = _HINT.format("fetch_caltech101()", "137 MB")
_VOC_HINT = _HINT.format("fetch_voc2007()", "911 MB")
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
    real = _on_disk(CALTECH101)
    images = load_caltech101() if real else make_toy_objects()
    print(f"Using {images.name}: {len(images):,} images of {len(images.classes)} classes.")
    if not real:
        print(_CALTECH_HINT)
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
    if check_count("count", count) > _N_PROBLEMS:
        raise ValueError(f"There are {_N_PROBLEMS} problems, not {count}.")
    real = _on_disk(CALTECH101)
    if real:
        problems = dict(list(load_caltech_problems().items())[:count])
    else:
        smaller = {f"draw {seed}": make_toy_objects(16, seed=seed) for seed in range(1, count)}
        problems = {"draw 0": make_toy_objects(), **smaller}
    source = "Caltech-101" if real else "toy objects"
    n_images = sum(len(images) for images in problems.values())
    print(f"Using {count} problems of {source} ({', '.join(problems)}): {n_images:,} images.")
    if not real:
        print(_CALTECH_HINT)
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
    real = _on_disk(VOC_TRAINVAL)
    halves = load_voc_protocol() if real else make_toy_scenes(160).split()
    train, test = (_subset(images, limit) for images in halves)
    print(f"Using {train.name} ({len(train):,} images) → {test.name} ({len(test):,}).")
    if not real:
        print(_VOC_HINT)
    return train, test


def _on_disk(archive: Archive) -> bool:
    return os.environ.get("BOWLAB_DATASET") != "toy" and find_data(archive.last) is not None


def _subset(images: ImageSet, limit: int | None) -> ImageSet:
    if limit is None or check_count("limit", limit) >= len(images):
        return images
    subset, _ = images.split(limit / len(images))
    subset.name += " subset"
    return subset
