"""What every extractor shares: reading images, the cache and parallel work."""

import functools
import io
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import IO, ClassVar

import cv2
import numpy as np
import PIL
from sklearn.base import BaseEstimator, clone

from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.pixels import Source, content_digest, read_picture
from bowlab.features.features import Features
from bowlab.features.packed import PackedDescriptors
from bowlab.runtime.archive import Saveable
from bowlab.runtime.cache import (
    Arrays,
    code_fingerprint,
    fingerprint,
    read_cached,
    scratch_file,
    write_cached,
)
from bowlab.runtime.checks import check_count
from bowlab.runtime.files import PathLike
from bowlab.runtime.parallel import blocks, map_jobs


class Extractor(BaseEstimator, Saveable, ABC):
    """Turns images into `Features`. A subclass supplies `describe`."""

    # Whether `describe` returns the codes of `pack`, which are then kept on disk and mapped.
    packed: ClassVar[bool] = False
    # Whether one batch of images fills the machine by itself.
    heavy: ClassVar[bool] = False

    @abstractmethod
    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find the patches of one (h, w, 3) uint8 image.

        Returns (n, 4) frames of x, y, half the side and angle, and (n, d) descriptors.
        """

    def describe_batch(self, batch: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """`describe` for several images, for extractors that gain from taking them together."""
        return [self.describe(pixels) for pixels in batch]

    def extract(self, images: ImageSet | Iterable[PathLike | np.ndarray]) -> Features:
        """Describe every image, on all cores. Results are cached by content and settings."""
        images = images if isinstance(images, ImageSet) else ImageSet(images)
        if not len(images):
            raise ValueError("There are no images to extract features from.")
        method = self._method_fingerprint()
        job = functools.partial(self._extract_batch, method=method)
        batches = [images.paths[block] for block in blocks(len(images), 16 if self.heavy else 4)]
        results: list[Arrays] = []
        with scratch_file() if self.packed else io.BytesIO() as store:
            for batch in map_jobs(job, batches, "Extracting", heavy=self.heavy):
                for result in batch:
                    last = result.pop("descriptors")
                    store.write(np.ascontiguousarray(last).data if last.size else b"")
                    results.append(result)
            counts = [len(result["frames"]) for result in results]
            descriptors = _read_back(store, last.dtype, (sum(counts), last.shape[1]))
        if empty := [i for i, count in enumerate(counts) if not count]:
            warnings.warn(
                f"{len(empty):,} of {len(images):,} images gave no descriptors, such as "
                f"{images.title(empty[0])}. They are blank, tiny or without detail.",
                stacklevel=2,
            )
        frames = np.concatenate([result["frames"] for result in results])
        return Features(
            images,
            PackedDescriptors(descriptors) if self.packed else descriptors,
            image_index=np.repeat(np.arange(len(images), dtype=np.int32), counts),
            positions=frames[:, :2],
            scales=frames[:, 2],
            angles=frames[:, 3],
            image_sizes=np.array([result["size"] for result in results]),
            extractor=clone(self) if method else None,  # Saved files name only bowlab's classes.
        )

    def _method_fingerprint(self) -> str | None:
        """None for a subclass from outside bowlab, whose code could change unnoticed."""
        if not type(self).__module__.startswith("bowlab."):
            return None
        own = type(self).__module__.split(".")[-1]
        modules = ["exposure", "extractor", "packed", "scale_space", "sift", own]
        code = code_fingerprint(
            "datasets/pixels.py",
            "datasets/tones.py",
            "datasets/decoding.py",
            *(f"features/{name}.py" for name in modules),
        )
        settings = sorted(self.get_params().items())
        return fingerprint(type(self).__name__, settings, code, cv2.__version__, PIL.__version__)

    def _extract_batch(self, sources: list[Source], method: str | None) -> list[Arrays]:
        keys = [f"features/{method}/{content_digest(source)}" for source in sources]
        results = [read_cached(key) if method else {} for key in keys]
        missing = [i for i, result in enumerate(results) if not result]
        pictures = [read_picture(sources[i]) for i in missing]
        described = self.describe_batch([picture.pixels for picture in pictures]) if missing else []
        for i, picture, (frames, descriptors) in zip(missing, pictures, described, strict=True):
            frames = np.array(frames, np.float32)
            if picture.blank:
                frames, descriptors = frames[:0], descriptors[:0]
            if picture.pixels.shape[1::-1] != picture.full_size:
                frames[:, :2] = picture.to_full(frames[:, :2])
                frames[:, 2] *= picture.zoom.max()
            size = np.array(picture.full_size)
            descriptors = np.asarray(descriptors, None if self.packed else np.float32)
            results[i] = {"frames": frames, "descriptors": descriptors, "size": size}
            if method:
                write_cached(keys[i], results[i])
        return results


def _read_back(store: IO[bytes], dtype: np.dtype, shape: tuple[int, int]) -> np.ndarray:
    if not shape[0]:
        return np.empty(shape, dtype)
    if isinstance(store, io.BytesIO):
        return np.frombuffer(bytearray(store.getvalue()), dtype).reshape(shape)
    store.flush()
    return np.memmap(store, dtype, "r", shape=shape)


def keypoint_limit(max_keypoints: int | None) -> int:
    """Check an extractor's `max_keypoints`, where None stands for all."""
    return 2**31 - 1 if max_keypoints is None else check_count("max_keypoints", max_keypoints)
