"""What every extractor shares: reading images, the cache and parallel work."""

import functools
import io
import math
import mmap
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, ClassVar, NamedTuple

import cv2
import numpy as np
import PIL.Image
from sklearn.base import BaseEstimator, clone

from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.pixels import Picture, Source, content_digest, read_picture
from bowlab.features.features import Features
from bowlab.features.packed import PackedDescriptors
from bowlab.runtime.archive import Saveable
from bowlab.runtime.cache import Arrays, fingerprint, read_cached, scratch_file, write_cached
from bowlab.runtime.checks import check_count
from bowlab.runtime.files import PathLike
from bowlab.runtime.loaded import code_fingerprint
from bowlab.runtime.parallel import SharedSetting, blocks, map_jobs

_SHARED_CODE = (
    *("datasets/decoding.py", "datasets/pixels.py", "datasets/tones.py"),
    *("features/exposure.py", "features/extractor.py", "features/packed.py"),
    *("features/scale_space.py", "features/sift.py", "features/votes.py"),
)
_SLOW_TO_DECODE = 4e6  # Pixels.


class _Batch(NamedTuple):
    """Some images' results. `columns` holds a row for each patch, and the rest for each image."""

    digests: list[str]
    sizes: list[np.ndarray]
    counts: list[int]
    columns: Arrays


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
        method = self._method_fingerprint()
        job = functools.partial(self._extract_batch, method=method)
        batches = [images.paths[block] for block in blocks(len(images), 16 if self.heavy else 2)]
        # Once glibc has freed a block this large, it stops handing each image's working memory
        # back to the system, and faulting it in again under a lock that all threads share.
        np.empty(30 * 2**20, np.uint8)
        with _serial_opencv:
            whole = _gather(map_jobs(job, batches, "Extracting", heavy=self.heavy), self.packed)
        if empty := [image for image, count in enumerate(whole.counts) if not count]:
            warnings.warn(
                f"{len(empty):,} of {len(images):,} images gave no descriptors, such as "
                f"{images.title(empty[0])}. They are blank, tiny or without detail.",
                stacklevel=2,
            )
        descriptors = whole.columns["descriptors"]
        return Features(
            images.pinned(whole.digests),
            PackedDescriptors(descriptors) if self.packed else descriptors,
            image_index=np.repeat(np.arange(len(images), dtype=np.int32), whole.counts),
            positions=whole.columns["positions"],
            scales=whole.columns["scales"],
            angles=whole.columns["angles"],
            image_sizes=np.array(whole.sizes),
            extractor=self._snapshot(),
        )

    def _snapshot(self) -> "Extractor | None":
        """A copy, unless this is a subclass that keeps its settings in a way of its own."""
        with suppress(AttributeError, RuntimeError, TypeError):
            return clone(self)
        return None

    def _method_fingerprint(self) -> str | None:
        """None for a subclass from outside bowlab, whose code could change unnoticed."""
        if not type(self).__module__.startswith("bowlab."):
            return None
        own_module = type(self).__module__.split(".")[-1]
        code = code_fingerprint(*_SHARED_CODE, f"features/{own_module}.py")
        settings = sorted(self.get_params().items())
        return fingerprint(type(self).__name__, settings, code, cv2.__version__, PIL.__version__)

    def _extract_batch(self, sources: list[Source], method: str | None) -> _Batch:
        digests = [content_digest(source) for source in sources]
        keys = [f"features/{method}/{digest}" for digest in digests]
        results = [read_cached(key) if method else {} for key in keys]
        missing = [i for i, result in enumerate(results) if not result]
        pictures = [read_picture(sources[i]) for i in missing]
        described = self.describe_batch([picture.pixels for picture in pictures]) if missing else []
        for i, picture, patches in zip(missing, pictures, described, strict=True):
            results[i] = self._result(picture, *patches)
            if method and (not self.quick or math.prod(picture.full_size) > _SLOW_TO_DECODE):
                write_cached(keys[i], results[i])
        frames = np.concatenate([result["frames"] for result in results])
        columns = {
            "descriptors": np.concatenate([result["descriptors"] for result in results]),
            "positions": frames[:, :2].copy(),
            "scales": frames[:, 2].copy(),
            "angles": frames[:, 3].copy(),
        }
        counts = [len(result["frames"]) for result in results]
        return _Batch(digests, [result["size"] for result in results], counts, columns)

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


def keypoint_limit(max_keypoints: int | None) -> int:
    """Check an extractor's `max_keypoints`, where None stands for all."""
    return 2**31 - 1 if max_keypoints is None else check_count("max_keypoints", max_keypoints)


def _gather(batches: Iterable[_Batch], on_disk: bool) -> _Batch:
    """Join batches as they come, so that no result is held twice."""
    whole = _Batch([], [], [], {})
    stores: dict[str, IO[bytes]] = {}
    with ExitStack() as files:
        for batch in batches:
            whole.digests.extend(batch.digests)
            whole.sizes.extend(batch.sizes)
            whole.counts.extend(batch.counts)
            for name, rows in batch.columns.items():
                if name not in stores:
                    stores[name] = files.enter_context(scratch_file()) if on_disk else io.BytesIO()
                stores[name].write(rows.ravel().data)
        for name, rows in batch.columns.items():
            shape = (sum(whole.counts), *rows.shape[1:])
            whole.columns[name] = _read_back(stores[name], rows.dtype, shape)
    return whole


def _read_back(store: IO[bytes], dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    if not shape[0]:
        return np.empty(shape, dtype)
    if isinstance(store, io.BytesIO):
        return np.frombuffer(store.getbuffer(), dtype).reshape(shape).copy()
    store.flush()
    # Not np.memmap, which joblib would send to its workers by a name that this file lacks.
    return np.frombuffer(mmap.mmap(store.fileno(), 0), dtype).reshape(shape)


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
