"""What every extractor shares: reading images, the cache and parallel work."""

import functools
import itertools
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import ClassVar

import cv2
import numpy as np
import PIL.Image
from sklearn.base import BaseEstimator, clone

from bowlab.datasets.copies import thumbnail
from bowlab.datasets.digests import content_digest
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.pixels import Picture, Source, read_picture
from bowlab.features.features import Features
from bowlab.features.packed import PackedDescriptors
from bowlab.runtime.archive import Saveable, is_bowlabs
from bowlab.runtime.cache import Arrays, fingerprint, read_cached, write_cached
from bowlab.runtime.checks import check_count
from bowlab.runtime.files import PathLike
from bowlab.runtime.loaded import code_fingerprint
from bowlab.runtime.parallel import blocks, map_jobs
from bowlab.runtime.scratch import read_back, row_store
from bowlab.runtime.sharing import settings

_SLOW_TO_DECODE = 4e6  # Pixels.
_ROWS = "frames", "descriptors"
_Described = tuple[str, tuple[Arrays, ...]]  # An image's digest, and a result for each extractor.


class Extractor(BaseEstimator, Saveable, ABC):
    """Turns images into `Features`. A subclass supplies `describe`.

    Its settings are the arguments of `__init__`, kept under their own names as in scikit-learn.

    Examples
    --------
    >>> import bowlab
    >>> class MeanColour(Extractor):
    ...     def describe(self, pixels):
    ...         height, width, _ = pixels.shape
    ...         return [(width / 2, height / 2, height / 2, 0)], [pixels.mean(axis=(0, 1))]
    >>> MeanColour().extract(bowlab.make_toy_objects(1))
    <Features: 8 descriptors of length 3, from 8 images>
    """

    # How much its words count beside those of other extractors in a list.
    weight: ClassVar[float] = 1.0
    # Whether a picture of one flat colour has any patches.
    describes_blanks: ClassVar[bool] = False
    # Whether `describe` returns the codes of `pack`, which are then kept on disk and mapped.
    packed: ClassVar[bool] = False
    # Whether one batch of images fills the machine by itself.
    heavy: ClassVar[bool] = False
    # Whether describing is about as quick as reading the result from the cache.
    quick: ClassVar[bool] = False

    @property
    def kind(self) -> str:
        """What its words are called beside those of other extractors."""
        return type(self).__name__

    @property
    def members(self) -> Sequence["Extractor"]:
        """The extractors that do its work."""
        return [self]

    @property
    def is_built_in(self) -> bool:
        """Whether all of its code is bowlab's."""
        return all(is_bowlabs(type(each)) for each in (self, *self.members))

    @abstractmethod
    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find the patches of one image.

        Parameters
        ----------
        pixels : (h, w, 3) uint8 array

        Returns
        -------
        frames : (n, 4) array
            Each patch's x, y, half its side and its angle.
        descriptors : (n, d) array
        """

    def describe_batch(self, batch: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """`describe` for several images, for extractors that gain from taking them together."""
        return [self.describe(pixels) for pixels in batch]

    def extract(
        self, images: ImageSet | Iterable[PathLike | np.ndarray | PIL.Image.Image]
    ) -> Features:
        """Describe every image, on all cores. Slow results are cached by content and settings.

        Parameters
        ----------
        images : ImageSet, or files, arrays or PIL images

        Returns
        -------
        Features
            An image that gives no descriptors keeps its place, and a warning counts such images.

        Examples
        --------
        >>> import bowlab
        >>> bowlab.HessianLaplace().extract(bowlab.make_toy_objects(1)).descriptors.shape[1]
        128
        """
        images = images if isinstance(images, ImageSet) else ImageSet(images)
        if not len(images):
            raise ValueError("There are no images to extract features from.")
        job = functools.partial(self._extract_batch, methods=[m.method_key() for m in self.members])
        heavy = any(member.heavy for member in self.members)
        batch_size = 16 if heavy else 2  # Small batches keep the cores evenly busy.
        batches = [images.paths[block] for block in blocks(len(images), batch_size)]
        results = map_jobs(job, batches, "Extracting", heavy=heavy)
        # Without `closing`, a traceback would keep the jobs' threads alive.
        with _one_opencv_thread(), closing(results):
            features = self._gathered(images, itertools.chain.from_iterable(results))
        counts = np.bincount(features.image_index, minlength=len(images))
        if len(empty := np.flatnonzero(counts == 0)):
            warnings.warn(
                f"{len(empty):,} of {len(images):,} images gave no descriptors, such as "
                f"{images.title(empty[0])}. They are blank, tiny or without detail.",
                stacklevel=2,
            )
        return features

    def _snapshot(self) -> "Extractor | None":
        """A copy, unless this is a subclass that keeps its settings in a way of its own."""
        with suppress(AttributeError, RuntimeError, TypeError):
            return clone(self)
        return None

    def method_key(self) -> str | None:
        """What results are cached under; None for a user's class, whose code could change."""
        if not self.is_built_in:
            return None
        code = code_fingerprint("datasets", "features")
        return fingerprint(repr(settings(self)), code, cv2.__version__, PIL.__version__)

    def _extract_batch(self, sources: list[Source], methods: list[str | None]) -> list[_Described]:
        """Each image's digest and results. It is decoded once, or not at all if they are cached."""
        digests = [content_digest(source) for source in sources]
        picture = functools.cache(lambda i: read_picture(sources[i]))
        small = functools.cache(lambda i: thumbnail(picture(i).pixels))
        by_member = []
        for member, method in zip(self.members, methods, strict=True):
            keys = [f"features/{method}/{digest}" for digest in digests]
            results = [read_cached(key) if method else {} for key in keys]
            missing = [i for i, result in enumerate(results) if not result]
            found = member.describe_batch([picture(i).pixels for i in missing]) if missing else []
            for i, patches in zip(missing, found, strict=True):
                results[i] = member._result(picture(i), *patches) | {"thumbnail": small(i)}
                is_slow = not member.quick or math.prod(picture(i).full_size) > _SLOW_TO_DECODE
                if picture(i).blank:  # Never cached, as it depends on the extractor's company.
                    kept = slice(None if self.describes_blanks else 0)
                    results[i] |= {name: results[i][name][kept] for name in _ROWS}
                elif method and is_slow:
                    write_cached(keys[i], results[i])
            by_member.append(results)
        return list(zip(digests, zip(*by_member, strict=True), strict=True))

    def _result(self, picture: Picture, frames: np.ndarray, descriptors: np.ndarray) -> Arrays:
        """What `describe` gave, in the pixels of the full-size image."""
        frames = np.array(frames, np.float32)
        descriptors = np.ascontiguousarray(descriptors, None if self.packed else np.float32)
        if descriptors.ndim != 2 or frames.shape != (len(descriptors), 4):
            raise ValueError(
                "describe must return (n, 4) frames and (n, d) descriptors, even where n is 0; "
                f"not shapes {frames.shape} and {descriptors.shape}."
            )
        if picture.pixels.shape[1::-1] != picture.full_size:
            frames[:, :2] = picture.to_full(frames[:, :2])
            frames[:, 2] *= picture.zoom.max()
        return {"frames": frames, "descriptors": descriptors, "size": np.array(picture.full_size)}

    def _gathered(self, images: ImageSet, described: Iterable[_Described]) -> Features:
        """Join the results as they come. Packed ones go to disk, and never fill the memory."""
        digests, sizes, thumbnails = [], [], []
        with ExitStack() as files:
            piles = [_Pile(member, files) for member in self.members]
            for digest, results in described:
                digests.append(digest)
                sizes.append(results[0]["size"])
                thumbnails.append(results[0]["thumbnail"])
                for pile, result in zip(piles, results, strict=True):
                    pile.add(result)
            images = images.pinned(digests, thumbnails)
            return self._joined([pile.features(images, np.array(sizes)) for pile in piles])

    def _joined(self, parts: list[Features]) -> Features:
        """Its features, given those of each of its `members`."""
        return parts[0]


class _Pile:
    """One extractor's results so far."""

    def __init__(self, extractor: Extractor, files: ExitStack) -> None:
        self.extractor = extractor
        self.counts: list[int] = []
        self.stores = {name: files.enter_context(row_store(extractor.packed)) for name in _ROWS}

    def add(self, result: Arrays) -> None:
        self.last = result
        self.counts.append(len(result["frames"]))
        for name, store in self.stores.items():
            store.write(result[name].ravel().data)

    def features(self, images: ImageSet, sizes: np.ndarray) -> Features:
        frames, descriptors = (read_back(self.stores[name], self.last[name]) for name in _ROWS)
        return Features(
            images,
            PackedDescriptors(descriptors) if self.extractor.packed else descriptors,
            image_index=np.repeat(np.arange(len(images), dtype=np.int32), self.counts),
            positions=frames[:, :2],
            scales=frames[:, 2],
            angles=frames[:, 3],
            image_sizes=sizes,
            extractor=self.extractor._snapshot(),
        )


def keypoint_limit(max_keypoints: int | None) -> int:
    """Check an extractor's `max_keypoints`, where None stands for all."""
    return 2**31 - 1 if max_keypoints is None else check_count("max_keypoints", max_keypoints)


@contextmanager
def _one_opencv_thread() -> Iterator[None]:
    """Images already fill the cores, and OpenCV's own threads would spin beside them."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(0)
    try:
        yield
    finally:
        if before > 1:  # A call that overlapped another leaves this to the first.
            cv2.setNumThreads(before)
