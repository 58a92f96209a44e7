"""One trial: fit any estimator on some training images, and keep its output for others."""

import time
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import PIL
import sklearn
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import Pipeline

from bowlab.classify.machine import KernelMachine
from bowlab.datasets.image_set import ImageSet
from bowlab.features.extractor import Extractor
from bowlab.features.features import Features
from bowlab.models.bag_of_words import BagOfWordsClassifier, BagOfWordsTransformer
from bowlab.models.inputs import Data, images_of
from bowlab.runtime.cache import Arrays, cached, fingerprint
from bowlab.runtime.loaded import code_fingerprint
from bowlab.runtime.sharing import is_repeatable, parts, settings
from bowlab.vocabulary.vocabulary import Vocabulary

_IMAGE_MODELS = BagOfWordsClassifier, BagOfWordsTransformer
_CODE = "datasets", "features", "classify", "vocabulary", "algorithms", "models", "experiments"


def content_key(data: Data) -> str:
    """A digest of all that a model could learn from some data."""
    images = images_of(data)
    labels = [images.classes, np.asarray(images.labels), images.absent, images.groups]
    content: list = [images.known, *labels]
    if isinstance(data, Features):
        frames = [data.image_index, data.positions, data.scales, data.angles, data.image_sizes]
        content += [data.descriptors, *frames, settings(data.extractor)]
    return fingerprint(content)


def run_trial(estimator: Any, train: Data, test: Data, key: str) -> dict[str, Any]:
    """The `output` for the test images, and facts about the fit. `key` stands for the data."""
    if is_repeatable(estimator):
        # An extractor may also depend on files of weights.
        methods = [step.method_key() for step in parts(estimator) if isinstance(step, Extractor)]
        code = code_fingerprint(*_CODE), cv2.__version__, PIL.__version__, sklearn.__version__
        # The repr of plain values is exact, and is the same wherever the values came from.
        key = fingerprint(key, repr(settings(estimator)), methods, code)
        arrays = cached(f"trials/{key}", lambda: _fit_and_test(estimator, train, test))
    else:
        arrays = _fit_and_test(estimator, train, test)
    return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def fresh_copy(estimator: Any) -> Any:
    """A clone, in which only vocabularies and frozen models stay fitted."""
    fresh = clone(estimator)
    for given, copied in zip(parts(estimator), parts(fresh), strict=True):
        if getattr(given, "words_off_", None) and not getattr(copied, "words_off_", None):
            raise ValueError(
                "compare trains each model again, which would switch its words back on. To score "
                "a model as it is, give sklearn.frozen.FrozenEstimator(model) and a test set."
            )
    return fresh


def images_seen(estimator: Any) -> Iterator[ImageSet]:
    """The images that the fitted parts of an estimator have learnt from."""
    for part in parts(estimator):
        words = getattr(part, "vocabulary_", part)
        if isinstance(words, Vocabulary) and words.features is not None:
            yield getattr(part, "training_images_", words.features.images)
        elif hasattr(part, "best_estimator_"):
            yield from images_seen(part.best_estimator_)


def last_step(estimator: Any) -> Any:
    """The estimator that makes the predictions."""
    if isinstance(estimator, Pipeline):
        return last_step(estimator[-1])
    is_wrapper = isinstance(estimator, FrozenEstimator) or hasattr(estimator, "cv")
    inner = getattr(estimator, "estimator", None) if is_wrapper else None
    return estimator if inner is None else last_step(inner)


def _fit_and_test(estimator: Any, train: Data, test: Data) -> Arrays:
    start = time.perf_counter()
    model, images = clone(estimator), images_of(train)
    reads_tables = isinstance(last_step(model), BagOfWordsClassifier | KernelMachine)
    y = images.membership.astype(int) if images.multilabel and not reads_tables else images.labels
    options = {} if images.groups is None else _keep_groups(model, images, y)
    model.fit(_as_input(model, train), y, **options)
    output = _output(model, _as_input(model, test), images)
    facts = _facts(getattr(model, "best_estimator_", model))
    facts |= {"output": output, "seconds": time.perf_counter() - start}
    return {name: np.asarray(value) for name, value in facts.items()}


def _output(model: Any, test: Any, trained: ImageSet) -> Any:
    """Predicted classes, or a score for each class where images have several."""
    if not trained.multilabel:
        return np.asarray(model.predict(test)).tolist()  # An array of objects cannot be cached.
    if list(getattr(last_step(model), "training_images_", trained).classes) != [*trained.classes]:
        raise ValueError("Give the table the columns that the frozen model has, in their order.")
    if hasattr(model, "decision_function"):
        return model.decision_function(test)
    chances = model.predict_proba(test)
    is_by_class = isinstance(chances, list)
    return np.column_stack([each[:, -1] for each in chances]) if is_by_class else chances


def _keep_groups(model: Any, images: ImageSet, y: Any) -> dict[str, np.ndarray]:
    """Make a model's own tuning keep groups together, and give what its `fit` needs for that."""
    if isinstance(model, Pipeline):
        wanted = [(name, _keep_groups(step, images, y)) for name, step in model.steps]
        return {f"{name}__{key}": own[key] for name, own in wanted for key in own}
    # Folds that are dealt here suit every step, whether or not its `fit` takes groups.
    cv = getattr(model, "__dict__", {}).get("cv", "prefit")
    if isinstance(cv, int | None):
        cv, y = StratifiedGroupKFold(cv or 5), images.main_class
    if hasattr(cv, "get_n_splits"):
        model.cv = list(cv.split(images.paths, y, images.units()))
    return {"groups": images.units()} if isinstance(model, KernelMachine) else {}


class _ByImage(Features):
    """Features that scikit-learn's splitters index by image."""

    @property
    def shape(self) -> tuple[int]:
        return self.images.shape

    def __getitem__(self, index: Any) -> Features:
        return self.of_images(index)


def _as_input(model: Any, data: Data) -> Any:
    if not isinstance(data, Features):
        return data if any(isinstance(part, _IMAGE_MODELS) for part in parts(model)) else data.paths
    if not hasattr(model, "cv"):
        return data
    by_image = _ByImage.__new__(_ByImage)
    vars(by_image).update(vars(data))
    return by_image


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
