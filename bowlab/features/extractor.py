"""What every extractor shares: reading images, the cache and parallel work."""

import functools
import itertools
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import ClassVar

import cv2
import numpy as np
import PIL.Image
from sklearn.base import BaseEstimator, clone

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
from bowlab.runtime.parallel import SharedSetting, blocks, map_jobs
from bowlab.runtime.scratch import read_back, row_store
from bowlab.runtime.sharing import settings

_SLOW_TO_DECODE = 4e6  # Pixels.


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

    # Whether `describe` returns the codes of `pack`, which are then kept on disk and mapped.
    packed: ClassVar[bool] = False
    # Whether one batch of images fills the machine by itself.
    heavy: ClassVar[bool] = False
    # Whether describing is about as quick as reading the result from the cache.
    quick: ClassVar[bool] = False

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
        job = functools.partial(self._extract_batch, method=self.method_key())
        batch_size = 16 if self.heavy else 2  # Small batches keep the cores evenly busy.
        batches = [images.paths[block] for block in blocks(len(images), batch_size)]
        # Once glibc has freed a block this large, it stops handing each image's working memory
        # back to the system, and faulting it in again under a lock that all threads share.
        np.empty(30 * 2**20, np.uint8)
        results = map_jobs(job, batches, "Extracting", heavy=self.heavy)
        with _serial_opencv, closing(results):  # A traceback would keep the jobs' threads alive.
            return self._gathered(images, itertools.chain.from_iterable(results))

    def _snapshot(self) -> "Extractor | None":
        """A copy, unless this is a subclass that keeps its settings in a way of its own."""
        with suppress(AttributeError, RuntimeError, TypeError):
            return clone(self)
        return None

    def method_key(self) -> str | None:
        """What results are cached under; None for a user's class, whose code could change."""
        if not is_bowlabs(type(self)):
            return None
        code = code_fingerprint("datasets", "features")
        return fingerprint(repr(settings(self)), code, cv2.__version__, PIL.__version__)

    def _extract_batch(self, sources: list[Source], method: str | None) -> list[tuple[str, Arrays]]:
        """Each image's digest, and its `_result`, from the cache if it is there."""
        digests = [content_digest(source) for source in sources]
        keys = [f"features/{method}/{digest}" for digest in digests]
        results = [read_cached(key) if method else {} for key in keys]
        missing = [i for i, result in enumerate(results) if not result]
        pictures = [read_picture(sources[i]) for i in missing]
        described = self.describe_batch([picture.pixels for picture in pictures]) if missing else []
        for i, picture, patches in zip(missing, pictures, described, strict=True):
            results[i] = self._result(picture, *patches)
            is_slow = not self.quick or math.prod(picture.full_size) > _SLOW_TO_DECODE
            if method and is_slow:
                write_cached(keys[i], results[i])
        return list(zip(digests, results, strict=True))

    def _result(self, picture: Picture, frames: np.ndarray, descriptors: np.ndarray) -> Arrays:
        """What `describe` gave, in the pixels of the full-size image."""
        frames = np.array(frames, np.float32)
        descriptors = np.ascontiguousarray(descriptors, None if self.packed else np.float32)
        if descriptors.ndim != 2 or frames.shape != (len(descriptors), 4):
            raise ValueError(
                "describe must return (n, 4) frames and (n, d) descriptors, even where n is 0; "
                f"not shapes {frames.shape} and {descriptors.shape}."
            )
        if picture.blank:
            frames, descriptors = frames[:0], descriptors[:0]
        if picture.pixels.shape[1::-1] != picture.full_size:
            frames[:, :2] = picture.to_full(frames[:, :2])
            frames[:, 2] *= picture.zoom.max()
        return {"frames": frames, "descriptors": descriptors, "size": np.array(picture.full_size)}

    def _gathered(self, images: ImageSet, results: Iterable[tuple[str, Arrays]]) -> Features:
        """Join the results as they come. Packed ones go to disk, and never fill the memory."""
        digests, sizes, counts = [], [], []
        with row_store(self.packed) as frame_store, row_store(self.packed) as descriptor_store:
            for digest, result in results:
                digests.append(digest)
                sizes.append(result["size"])
                counts.append(len(result["frames"]))
                frame_store.write(result["frames"].ravel().data)
                descriptor_store.write(result["descriptors"].ravel().data)
            frames = read_back(frame_store, like=result["frames"])
            descriptors = read_back(descriptor_store, like=result["descriptors"])
        if empty := [image for image, count in enumerate(counts) if not count]:
            warnings.warn(
                f"{len(empty):,} of {len(images):,} images gave no descriptors, such as "
                f"{images.title(empty[0])}. They are blank, tiny or without detail.",
                stacklevel=3,
            )
        return Features(
            images.pinned(digests),
            PackedDescriptors(descriptors) if self.packed else descriptors,
            image_index=np.repeat(np.arange(len(images), dtype=np.int32), counts),
            positions=frames[:, :2],
            scales=frames[:, 2],
            angles=frames[:, 3],
            image_sizes=np.array(sizes),
            extractor=self._snapshot(),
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
        cv2.setNumThreads(before)


_serial_opencv = SharedSetting(_one_opencv_thread)
