"""Extractors beside VLFeat and OpenCV, and whole folders from cold."""

import functools
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

import bowlab
from benchmarks.yardstick import empty_cache, isolated, on_two_cores, seconds
from bowlab.datasets.pixels import read_picture
from bowlab.features.combined import as_extractor
from bowlab.models.recipes import default_extractors
from tests import vlfeat


def extractors():
    """100 images on one core, decoding included."""
    caltech, voc = bowlab.load_caltech101().paths[::8][:100], bowlab.load_voc2007("val").paths[:100]
    peers = {
        "VLFeat covdet": lambda grey: vlfeat.hessian_laplace(grey / np.float32(255), 130),
        "VLFeat dsift, flat window": lambda grey: vlfeat.dense_sift(grey, flat_window=True),
        "OpenCV SIFT on a grid": lambda grey: cv2.SIFT.create().compute(grey, _grid(grey.shape)),
        "OpenCV SIFT": lambda grey: cv2.SIFT.create(130).detectAndCompute(grey, None),
    }
    contests = [
        (bowlab.HessianLaplace(), "Caltech", caltech, "VLFeat covdet"),
        (bowlab.HessianLaplace(), "VOC", voc, "VLFeat covdet"),
        (bowlab.DenseSIFT(), "VOC", voc, "VLFeat dsift, flat window"),
        (bowlab.DenseSIFT(), "VOC", voc, "OpenCV SIFT on a grid"),
        (bowlab.DoGSIFT(), "VOC", voc, "OpenCV SIFT"),
    ]
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for extractor, data, paths, peer in contests:
            ours = _each(extractor.describe, lambda path: read_picture(path).pixels, paths)
            theirs = _each(peers[peer], lambda path: cv2.imread(path, cv2.IMREAD_GRAYSCALE), paths)
            yield {
                "Job": f"`{extractor}`, {data}",
                "Seconds": ours,
                "Peer": peer,
                "Peer's seconds": theirs,
            }
    cv2.setNumThreads(-1)


def folders():
    """`extract` on all cores, with an empty cache and then again. Dense SIFT is not cached."""
    voc = bowlab.load_voc2007("trainval")
    kinds = bowlab.HessianLaplace(), bowlab.DenseSIFT(), as_extractor(default_extractors())
    jobs = [(extractor, voc[:n]) for extractor in kinds for n in (50, 5000)]
    for extractor, images in [*jobs, (bowlab.DINOv2(), voc[:50])]:
        yield _folder_row(extractor, images, f"{len(images):,} VOC images")
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(voc.paths[:20]):
            Image.open(path).resize((6000, 4000)).save(Path(folder) / f"{number}.jpg", quality=92)
        photos = bowlab.load_folder(folder)
        yield _folder_row(bowlab.HessianLaplace(), photos, "20 photos of 24 megapixels") | {
            "Peer": "Pillow decoding them, one core",
            "Peer's seconds": _each(lambda image: image.load(), Image.open, photos.paths),
        }


def cores():
    """`extract` from cold on one core and on two. Linux only, since it sets the affinity."""
    caltech, voc = bowlab.load_caltech101(), bowlab.load_voc2007("train")[:1000]
    jobs = {
        "`HessianLaplace()`, 891 Caltech images": (bowlab.HessianLaplace(), caltech),
        "`DenseSIFT()`, 1,000 VOC images": (bowlab.DenseSIFT(), voc),
        "The default's patches, likewise": (as_extractor(default_extractors()), voc),
    }
    for about, (extractor, images) in jobs.items():
        times, _ = isolated(on_two_cores, extractor.extract, images)
        yield {"Job": about, **times}


def _folder_row(extractor, images, about):
    with empty_cache():
        (cold, warm), peak = isolated(_extract_twice, extractor, images)
    return {"Job": f"`{extractor}`, {about}", "Seconds": cold, "Cached": warm, "Peak GB": peak}


def _extract_twice(extractor, images):
    extractor.extract([np.eye(64)])
    return [seconds(lambda: extractor.extract(images)) for _ in range(2)]


def _each(describe, read, paths):
    return seconds(lambda: [describe(read(path)) is None for path in paths], repeats=3)


@functools.cache
def _grid(shape):
    # A cell is 1.5 times OpenCV's size, so this gives cells of 4 pixels.
    ys, xs = (range(6, side - 6, 8) for side in shape)
    return [cv2.KeyPoint(x, y, 4 / 1.5, 0) for y in ys for x in xs]
