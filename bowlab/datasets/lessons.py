"""The notebooks' data: the real set if it is on disk, and drawn images otherwise."""

import os

import numpy as np

from bowlab.datasets.caltech import CALTECH101, load_caltech101
from bowlab.datasets.download import Archive, find_data
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.toy import make_toy_objects, make_toy_scenes
from bowlab.datasets.voc import VOC_TRAINVAL, load_voc_protocol


def lesson_objects() -> ImageSet:
    """The CPM paper's ten classes of Caltech-101, or the toy objects."""
    return load_caltech101() if _use(CALTECH101) else make_toy_objects()


def lesson_scenes(limit: int | None = None) -> tuple[ImageSet, ImageSet]:
    """Training and test images of VOC 2007, at most `limit` of each; or the toy scenes."""
    if not _use(VOC_TRAINVAL):
        return make_toy_scenes().split()
    train, test = (_subset(images, limit) for images in load_voc_protocol())
    return train, test


def _use(archive: Archive) -> bool:
    return os.environ.get("BOWLAB_DATASET") != "toy" and find_data(archive.last) is not None


def _subset(images: ImageSet, limit: int | None) -> ImageSet:
    if limit is None or limit >= len(images):
        return images
    subset = images[np.flatnonzero(images.split_mask(limit / len(images)))]
    subset.name += " subset"
    return subset
