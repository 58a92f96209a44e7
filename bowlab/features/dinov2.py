"""Patch tokens of DINOv2 (Oquab et al.), through PyTorch and Transformers."""

import functools
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bowlab.features.extractor import Extractor
from bowlab.features.packed import pack
from bowlab.runtime.cache import fingerprint
from bowlab.runtime.checks import check_count
from bowlab.runtime.files import PathLike, shell_command
from bowlab.runtime.progress import progress_bar

_REVISIONS = {"facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056"}
_KINDS = ("dinov2", "dinov2_with_registers", "dinov3_vit")
# The ImageNet statistics that DINOv2 was trained with.
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class DINOv2(Extractor):
    """A unit descriptor for each patch token. Needs the `deep` extra; uses a GPU if there is one.

    The whole image is resized, keeping its shape, so no part of it is cropped away.

    Parameters
    ----------
    model : name on huggingface.co, or a folder
        Any size of DINOv2, with or without registers, or a DINOv3 ViT.
    size : int
        Images are resized to about `size` × `size` pixels in area.
    layer : int
        The block whose tokens are taken: 1 is the first, and -1 the last. Earlier ones follow
        texture more and meaning less. The model's final normalisation is applied to each.
    revision : str, optional
        A commit, tag or branch of the model. The default model is pinned to one commit.

    References
    ----------
    Oquab et al. (2023), DINOv2: learning robust visual features without supervision.

    Examples
    --------
    >>> import bowlab
    >>> DINOv2(layer=9).extract(bowlab.make_toy_objects(1))  # doctest: +SKIP
    <Features: 2,160 descriptors of length 384, from 8 images>
    """

    packed = True
    heavy = True

    def __init__(
        self,
        model: PathLike | str = "facebook/dinov2-small",
        *,
        size: int = 224,
        layer: int = -1,
        revision: str | None = None,
    ) -> None:
        self.model = model
        self.size = size
        self.layer = layer
        self.revision = revision

    def describe(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.describe_batch([pixels])[0]

    def describe_batch(self, batch: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        network = _load(str(self.model), self._weights_version())
        depth = network.config.num_hidden_layers
        if self.layer == 0 or self.layer not in range(-depth, depth + 1):
            raise ValueError(f"layer must be 1 to {depth}, or -1 for the last; not {self.layer!r}.")
        patch = network.config.patch_size
        size = check_count("size", self.size, patch)
        inputs = [network_input(pixels, size, patch) for pixels in batch]
        results = {}
        for shape in {each.shape for each in inputs}:  # Those of one shape are run together.
            members = [i for i, each in enumerate(inputs) if each.shape == shape]
            rows, columns = shape[0] // patch, shape[1] // patch
            tokens = _run(network, np.array([inputs[i] for i in members]), self.layer)
            # The class token, and any registers, come before the patches.
            for i, own in zip(members, tokens[:, -columns * rows :], strict=True):
                frames = _grid_frames(batch[i].shape, rows, columns)
                results[i] = frames, pack(np.ascontiguousarray(own), np.int8)
        return [results[i] for i in range(len(batch))]

    def _weights_version(self) -> str:
        """The commit of a model on the hub, or a digest that changes with a folder's files."""
        if (folder := Path(self.model).expanduser()).is_dir():
            about = {file.name: file.stat() for file in folder.glob("*.*")}
            return fingerprint({name: (s.st_size, s.st_mtime_ns) for name, s in about.items()})
        if self.revision is None and self.model in _REVISIONS:
            return _REVISIONS[str(self.model)]
        return _commit(str(self.model), self.revision)

    def method_key(self) -> str | None:
        method = super().method_key()
        return None if method is None else fingerprint(method, self._weights_version())


def network_input(pixels: np.ndarray, size: int, patch: int) -> np.ndarray:
    """An image in whole patches, about `size` × `size` in area, as the network was trained on."""
    side = size / patch
    stretch = np.clip(np.sqrt(pixels.shape[1] / pixels.shape[0]), 1 / side, side)
    width, height = patch * round(side * stretch), patch * round(side / stretch)
    resized = Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC)
    return (np.asarray(resized) / np.float32(255) - _MEAN) / _DEVIATION


def _grid_frames(shape: tuple[int, ...], rows: int, columns: int) -> np.ndarray:
    height, width = shape[0] / rows, shape[1] / columns
    y, x = np.mgrid[:rows, :columns].reshape(2, -1) + 0.5
    # A token sees far beyond its own square, so its patch is shown three squares wide.
    radius = np.full(len(x), 1.5 * max(height, width))
    return np.column_stack([x * width - 0.5, y * height - 0.5, radius, np.zeros(len(x))])


def _require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        command = shell_command('pip install "torch>=2.7" "transformers>=4.48"')
        raise ImportError(
            "DINOv2 needs PyTorch and Transformers, which are the extra bowlab[deep]. "
            f"Run `{command}`, and restart the kernel."
        ) from error


@contextmanager
def _without_bars() -> Iterator[None]:
    """Transformers' bars are widgets, which a saved notebook would show as errors."""
    _require("torch")
    switches = _require("transformers").utils.logging
    were_on = switches.is_progress_bar_enabled()
    switches.disable_progress_bar()
    try:
        with progress_bar("Loading the model", None, slow=True):
            yield
    finally:
        if were_on:
            switches.enable_progress_bar()


@functools.cache
@_without_bars()
def _commit(model: str, revision: str | None) -> str:
    """A branch moves, so cached tokens are filed under the commit that it points to."""
    config = _require("huggingface_hub").hf_hub_download(model, "config.json", revision=revision)
    return Path(config).parent.name


@functools.lru_cache(maxsize=1)
@_without_bars()
def _load(model: str, version: str) -> Any:
    torch, transformers = _require("torch"), _require("transformers")
    place = Path(model).expanduser().as_posix()
    config = transformers.AutoConfig.from_pretrained(place, revision=version)
    if config.model_type not in _KINDS:
        raise ValueError(
            f"{model} is a {config.model_type!r} model. DINOv2 takes those of type "
            f"{', '.join(_KINDS)}, such as 'facebook/dinov2-base'. For others, subclass Extractor."
        )
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return transformers.AutoModel.from_pretrained(place, revision=version).to(device).eval()


def _run(network: Any, images: np.ndarray, layer: int) -> np.ndarray:
    torch = _require("torch")
    with torch.inference_mode():
        inputs = torch.from_numpy(images).permute(0, 3, 1, 2).to(network.device, network.dtype)
        if layer in (-1, network.config.num_hidden_layers):
            tokens = network(pixel_values=inputs).last_hidden_state
        else:
            normalise = network.norm if hasattr(network, "norm") else network.layernorm
            states = network(pixel_values=inputs, output_hidden_states=True).hidden_states
            tokens = normalise(states[layer])  # State 0 is the input of the first block.
        return tokens.float().cpu().numpy()
