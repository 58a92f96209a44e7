"""Patch tokens of DINOv2 (Oquab et al.), through PyTorch and Transformers."""

import functools
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bowlab.features.extractor import Extractor
from bowlab.features.packed import pack
from bowlab.runtime.cache import fingerprint
from bowlab.runtime.checks import check_count
from bowlab.runtime.files import PathLike

# The ImageNet statistics that DINOv2 was trained with.
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class DINOv2(Extractor):
    """A unit descriptor for each patch token. Needs the `deep` extra; uses a GPU if there is one.

    The whole image is resized, keeping its shape, so no part of it is cropped away.

    Parameters
    ----------
    model : name on huggingface.co, or a folder
    size : int
        Images are resized to about `size` × `size` pixels in area.
    """

    packed = True
    heavy = True

    def __init__(self, model: PathLike | str = "facebook/dinov2-small", *, size: int = 224) -> None:
        self.model = model
        self.size = size

    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.describe_batch([pixels])[0]

    def describe_batch(self, batch: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        network = _load(str(self.model), self._weights_version())
        patch = network.config.patch_size
        side = check_count("size", self.size, patch) / patch
        by_grid = defaultdict(list)
        for i, pixels in enumerate(batch):
            stretch = np.clip(np.sqrt(pixels.shape[1] / pixels.shape[0]), 1 / side, side)
            by_grid[round(side * stretch), round(side / stretch)].append(i)
        results = {}
        for (columns, rows), members in by_grid.items():
            shape, how = (columns * patch, rows * patch), Image.Resampling.BICUBIC
            resized = np.array([Image.fromarray(batch[i]).resize(shape, how) for i in members])
            # The class token, and any registers, come before the patches.
            tokens = _run(network, (resized / np.float32(255) - _MEAN) / _DEVIATION)
            for i, own in zip(members, tokens[:, -columns * rows :], strict=True):
                frames = _grid_frames(batch[i].shape, rows, columns)
                results[i] = frames, pack(np.ascontiguousarray(own), np.int8)
        return [results[i] for i in range(len(batch))]

    def _weights_version(self) -> str:
        """Changes when the files of a local model do."""
        files = sorted(Path(self.model).expanduser().glob("*.*"))
        return fingerprint([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files])

    def _method_fingerprint(self) -> str | None:
        method = super()._method_fingerprint()
        return method and fingerprint(method, self._weights_version())


def _grid_frames(shape: tuple[int, ...], rows: int, columns: int) -> np.ndarray:
    height, width = shape[0] / rows, shape[1] / columns
    y, x = np.mgrid[:rows, :columns].reshape(2, -1) + 0.5
    # A token sees far beyond its own square, so its patch is shown three squares wide.
    radius = np.full(len(x), 1.5 * max(height, width))
    return np.column_stack([x * width - 0.5, y * height - 0.5, radius, 0 * x])


@functools.lru_cache(maxsize=1)
def _load(model: str, version: str) -> Any:
    try:
        import torch
        from transformers import AutoModel
    except ImportError as error:
        raise ImportError(
            "DINOv2 needs PyTorch and Transformers, which are the extra bowlab[deep]. "
            'In the bowlab folder, run: pip install ".[deep]"'
        ) from error
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return AutoModel.from_pretrained(Path(model).expanduser().as_posix()).to(device).eval()


def _run(network: Any, images: np.ndarray) -> np.ndarray:
    import torch

    with torch.inference_mode():
        inputs = torch.from_numpy(images).permute(0, 3, 1, 2).to(network.device, network.dtype)
        return network(pixel_values=inputs).last_hidden_state.float().cpu().numpy()
