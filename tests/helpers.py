"""Small inputs that several tests share."""

import os
import subprocess
import sys

import numpy as np

from bowlab import Features, ImageSet
from bowlab.plots.patches import Tile


def features_of(descriptors, image_index=None, labels=None):
    """Features of made-up images. By default each descriptor has an image to itself."""
    descriptors = np.asarray(descriptors, float)
    index = np.arange(len(descriptors)) if image_index is None else np.asarray(image_index)
    pictures = [np.full((8, 8), i / (index.max() + 1)) for i in range(index.max() + 1)]
    for i, picture in enumerate(pictures):
        picture[0, 0] = 1 / (i + 1)
    return Features(ImageSet(pictures, labels), descriptors, index, np.full((len(index), 2), 4), 2)


def cut_patch(features, row, side=56):
    return Tile(features, row).pixels(side)


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def python(code, **environment):
    """Run code in a new process, and return what it prints."""
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
