"""Whether scores can be trusted: how well copies are found, and how often intervals cover."""

import io
import time
import tracemalloc

import numpy as np
from PIL import Image

import bowlab
from bowlab.datasets.copies import number_copies, thumbnail
from bowlab.datasets.download import find_data

_SAMPLE = 200
_CHANGES = [  # A scale, a filter and a JPEG quality.
    (1, Image.Resampling.BICUBIC, 70),
    (1, Image.Resampling.BICUBIC, 30),
    (1.3, Image.Resampling.BICUBIC, 85),
    (0.75, Image.Resampling.BICUBIC, 70),
    (0.5, Image.Resampling.BILINEAR, 50),
    (0.33, Image.Resampling.LANCZOS, 75),
]
_COARSE = [(0.5, Image.Resampling.NEAREST, 90)]


def copies():
    """The share of made copies that is found, and the copies that each set holds already."""
    sets = {"Caltech-101": bowlab.load_caltech101("all"), "VOC": bowlab.load_voc2007("trainval")}
    if others := find_data("other"):
        sets |= {path.name: bowlab.load_folder(path) for path in sorted(others.iterdir())}
    for name, images in sets.items():
        start = time.process_time()
        n_pictures = images.units().max() + 1
        spent = time.process_time() - start
        sample = images[np.random.default_rng(1).permutation(len(images))[:_SAMPLE]]
        yield {
            "Set": name,
            "Copies found, %": f"{_found(sample, _CHANGES):.1f}",
            "If halved by nearest pixel, %": f"{_found(sample, _COARSE):.1f}",
            "Copies in the set": f"{len(images) - n_pictures} of {len(images):,}",
            "CPU ms an image, with decoding": 1000 * spent / len(images),
        }


def _found(images, changes):
    found = []
    for change in changes:
        made = [_changed(path, *change) for path in images.paths]
        ours, theirs = np.split(bowlab.ImageSet([*images.paths, *made]).units(), 2)
        found.append(ours == theirs)
    return 100 * np.mean(found)


def _changed(path, scale, resampling, quality):
    picture, file = Image.open(path).convert("RGB"), io.BytesIO()
    size = int(scale * picture.width), int(scale * picture.height)
    picture.resize(size, resampling).save(file, "JPEG", quality=quality)
    return Image.open(file)


def copy_search():
    """The search among 20,000 thumbnails, of different pictures and of the hardest kinds."""
    rng = np.random.default_rng(0)
    scene = rng.integers(90, 110, (48, 48, 3), np.uint8)

    def visited():
        frame, (y, x) = scene.copy(), 2 * rng.integers(24, size=2)
        frame[y : y + 2, x : x + 2] += rng.integers(20, 100, dtype=np.uint8)
        return frame

    kinds = {
        "Different pictures": lambda: rng.integers(rng.integers(99, 256), size=scene.shape),
        "Empty frames of one shade, with noise": lambda: rng.integers(96, 104, scene.shape),
        "One scene, with a speck that moves": visited,
    }
    number_copies(["compile"], [thumbnail(scene)])
    for name, draw in kinds.items():
        thumbnails = [thumbnail(draw().astype(np.uint8)) for _ in range(20_000)]
        tracemalloc.start()
        start = time.process_time()
        numbers = number_copies([str(i) for i in range(len(thumbnails))], thumbnails)
        spent, (_, peak) = time.process_time() - start, tracemalloc.get_traced_memory()
        tracemalloc.stop()
        yield {
            "20,000 images": name,
            "Pictures": f"{numbers.max() + 1:,}",
            "CPU seconds": spent,
            "Peak MB": peak / 1e6,
        }
