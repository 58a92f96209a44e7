"""One trial: fit any estimator on some training images, and keep its output for others."""

import time
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import Pipeline

from bowlab.classify.machine import KernelMachine
from bowlab.features.extractor import Extractor
from bowlab.features.features import Features
from bowlab.models.bag_of_words import BagOfWordsClassifier, BagOfWordsTransformer
from bowlab.models.inputs import Data, images_of
from bowlab.models.recipes import upright_extractor
from bowlab.runtime.cache import Arrays, cached, fingerprint
from bowlab.runtime.loaded import code_fingerprint
from bowlab.runtime.sharing import is_repeatable, parts, settings

_IMAGE_MODELS = BagOfWordsClassifier, BagOfWordsTransformer


class Split(NamedTuple):
    """What to train on and to test on. `key` stands for their content."""

    train: Data
    test: Data
    key: str


def content_key(data: Data) -> str:
    """A digest of all that a model could learn from some data."""
    images = images_of(data)
    content: list = [images.known, images.classes, np.asarray(images.labels), images.groups]
    if isinstance(data, Features):
        frames = [data.image_index, data.positions, data.scales, data.angles]
        content += [data.descriptors, *frames, settings(data.extractor)]
    return fingerprint(content)


def run_trial(estimator: Any, split: Split) -> dict[str, Any]:
    """The `output` for the test images, and facts about the fit. They are cached if they can be."""
    if is_repeatable(estimator):
        arrays = cached(_trial_key(estimator, split), lambda: _fit_and_test(estimator, split))
    else:
        arrays = _fit_and_test(estimator, split)
    return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def _trial_key(estimator: Any, split: Split) -> str:
    code = code_fingerprint(
        "datasets", "features", "classify", "vocabulary", "algorithms", "models"
    )
    # An extractor also depends on its libraries' versions, and perhaps on files of weights.
    steps = [upright_extractor(), *parts(estimator)]
    methods = [step.method_key() for step in steps if isinstance(step, Extractor)]
    # The repr of plain values is exact, and is the same wherever the values came from.
    described = repr(settings(estimator))
    return f"trials/{fingerprint(split.key, described, code, methods, sklearn.__version__)}"


def last_step(estimator: Any) -> Any:
    """The estimator that makes the predictions."""
    if isinstance(estimator, Pipeline):
        return last_step(estimator[-1])
    is_search = hasattr(estimator, "cv") and getattr(estimator, "estimator", None) is not None
    return last_step(estimator.estimator) if is_search else estimator


def _fit_and_test(estimator: Any, split: Split) -> Arrays:
    start = time.perf_counter()
    model = clone(estimator)
    images = images_of(split.train)
    reads_tables = isinstance(last_step(model), BagOfWordsClassifier | KernelMachine)
    y = images.membership.astype(int) if images.multilabel and not reads_tables else images.labels
    options = {} if images.groups is None else _respecting(model, images.units())
    model.fit(_as_input(model, split.train), y, **options)
    output = _output(model, _as_input(model, split.test), images.multilabel)
    facts = _facts(getattr(model, "best_estimator_", model))
    facts |= {"output": output, "seconds": time.perf_counter() - start}
    return {name: np.asarray(value) for name, value in facts.items()}


def _output(model: Any, test: Any, multilabel: bool) -> Any:
    """Predicted classes, or a score for each class where images have several."""
    if not multilabel:
        return np.asarray(model.predict(test)).tolist()  # An array of objects cannot be cached.
    if hasattr(model, "decision_function"):
        return model.decision_function(test)
    chances = model.predict_proba(test)
    is_by_class = isinstance(chances, list)
    return np.column_stack([each[:, -1] for each in chances]) if is_by_class else chances


def _respecting(model: Any, groups: np.ndarray) -> dict[str, np.ndarray]:
    """Make a model's own tuning keep groups together, and give what its `fit` needs for that."""
    if isinstance(model, Pipeline):
        name, step = model.steps[-1]
        return {f"{name}__{option}": groups for option in _respecting(step, groups)}
    is_search = hasattr(model, "cv") and hasattr(model, "refit")
    if is_search and isinstance(model.cv, int | None):
        model.cv = StratifiedGroupKFold(model.cv or 5)
    return {"groups": groups} if is_search or isinstance(model, KernelMachine) else {}


class _ByImage(Features):
    """Features that scikit-learn's splitters index by image."""

    @property
    def shape(self) -> tuple[int]:
        return self.images.shape

    def __getitem__(self, index: Any) -> Features:
        return self.of_images(index)


def _as_input(model: Any, data: Data) -> Any:
    if isinstance(data, Features):
        if not hasattr(model, "cv"):
            return data
        by_image = _ByImage.__new__(_ByImage)
        vars(by_image).update(vars(data))
        return by_image
    return data if any(isinstance(part, _IMAGE_MODELS) for part in parts(model)) else data.paths


def _facts(model: Any) -> dict[str, Any]:
    """The size, precision and threshold of a fitted model's words, as far as it has them."""
    step = next((part for part in parts(model) if isinstance(part, _IMAGE_MODELS)), None)
    if step is None or not hasattr(step, "vocabulary_"):
        return {"words": np.nan, "precision": np.nan, "threshold": np.nan, "peak": ""}
    vocabulary = step.vocabulary_
    return {
        "words": len(vocabulary),
        "precision": vocabulary.occurrences.precision,
        "threshold": np.nan if vocabulary.threshold is None else vocabulary.threshold,
        "peak": getattr(step.words_, "peak_", ""),
    }
