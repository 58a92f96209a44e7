"""From format 1, which named everything as release 0.1.0's code did, to format 2."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bowlab.runtime.schema import OWN

_KINDS = {
    "ImageSet": "images",
    "Features": "features",
    "PackedDescriptors": "packed",
    "HessianLaplace": "hessian-laplace",
    "DenseSIFT": "dense-sift",
    "DoGSIFT": "dog-sift",
    "DINOv2": "dinov2",
    "Vocabulary": "vocabulary",
    "CPMWords": "cpm",
    "KMeansWords": "k-means",
    "RadiusWords": "radius",
    "RefinedWords": "refined",
    "PrunedWords": "pruned",
    "AggregatedWords": "aggregated",
    "BottleneckWords": "bottleneck",
    "KernelSVM": "svm",
    "BagOfWordsTransformer": "transformer",
    "BagOfWordsClassifier": "classifier",
}


def from_format_1(entries: list[dict], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The description of a format 2 file that has the same arrays."""
    objects = [_renamed(entry) for entry in entries]
    for entry in list(objects):
        settings, state = entry["settings"], entry["state"]
        if entry["kind"] == "images":
            state["labels"] = settings.pop("labels")
        if entry["kind"] == "vocabulary":
            state["names"] = _by_patches(settings.pop("names"), settings["assignments"], arrays)
        if entry["kind"] in ("refined", "classifier"):
            settings["classifier"] = "svm"
        if "svm" in state:
            state["classifier"] = state.pop("svm")
        if "pyramid" in settings and "vocabulary" in state:
            state["pyramid"] = settings["pyramid"]
        if {"linkage", "features", "threshold", "vocabulary"} <= {*state}:
            tree = {"linkage": state["linkage"], "features": state.pop("features")}
            cut = {"tree": {"object": len(objects)}, "threshold": state["threshold"]}
            objects.append({"kind": "tree", "settings": tree, "state": {}})
            objects[state["vocabulary"]["object"]]["state"].update(cut)
    return {"objects": objects, "whole": len(entries) - 1}


def _renamed(entry: dict) -> dict:
    name = entry["kind"]
    kind = {"kind": _KINDS[name]} if name in _KINDS else {"kind": OWN, "class": name}
    state = {field.removesuffix("_"): value for field, value in entry["fitted"].items()}
    return kind | {"settings": entry["arguments"], "state": state}


def _by_patches(names: dict, assignments: dict | None, arrays: Mapping[str, np.ndarray]) -> dict:
    words = np.empty(0) if assignments is None else arrays[assignments["array"]]
    pairs = []
    for word, name in names["dict"]:
        rows = np.flatnonzero(words == word).tolist()
        pairs.append([{"tuple": rows} if rows else word, name])
    return {"dict": pairs}
