"""Four recipes on four kinds of picture.

Besides Caltech-101, it needs `other/flowers`, `other/waste` and `other/steel` among the data sets,
each with a folder for every class. docs/defaults.md says what they are.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression

import bowlab
from benchmarks.yardstick import empty_cache, timed
from bowlab import BagOfWordsClassifier, KMeansWords
from bowlab.datasets.download import find_data
from bowlab.features.combined import as_extractor
from bowlab.models.recipes import default_extractors

_SPLITS = 5
_TRAINING = {"flowers": 40, "waste": 40, "steel": 8}


def pictures():
    sets = {
        name: (bowlab.load_folder(find_data(f"other/{name}")), n) for name, n in _TRAINING.items()
    }
    sets["objects"] = bowlab.load_caltech_problems()["A"], 15
    recipes = {
        "A colour histogram": _colour_histogram,
        "The default": _default,
        "DINOv2 words": _dinov2_words,
        "Regression on DINOv2's pooled output": _pooled,
    }
    for recipe, prepare in recipes.items():
        row, seconds = {"Recipe": recipe}, 0
        for name, (images, n) in sets.items():
            masks = [images.split_mask(n, seed=seed) for seed in range(_SPLITS)]
            with empty_cache():
                score, describing = timed(prepare, images)
                scores, times = zip(*(timed(score, mask) for mask in masks), strict=True)
            row[f"{name.capitalize()} ({n})"] = f"{100 * np.mean(scores):.1f}"
            seconds += describing + np.mean(times)
        n_images = sum(len(images) for images, _ in sets.values())
        yield row | {"Seconds for 500 pictures": 500 * seconds / n_images}


def _of_features(model, features):
    return lambda mask: model.fit(features.of_images(mask)).score(features.of_images(~mask))


def _of_rows(model, rows, images):
    def score(mask):
        predicted = model.fit(rows[mask], images.labels[mask]).predict(rows[~mask])
        return bowlab.mean_class_accuracy(images.labels[~mask], predicted)

    return score


def _colour_histogram(images):
    """Eight levels each of red, green and blue, with the default's machine."""
    bins = (images.read(i).pixels // 32 @ [64, 8, 1] for i in range(len(images)))
    roots = np.sqrt([np.bincount(each.ravel(), minlength=512) for each in bins])
    return _of_rows(bowlab.KernelRidge(), roots / roots.sum(axis=1, keepdims=True), images)


def _default(images):
    return _of_features(BagOfWordsClassifier(), as_extractor(default_extractors()).extract(images))


def _dinov2_words(images):
    model = BagOfWordsClassifier(bowlab.DINOv2(), KMeansWords(400), power=0.5, nearest=5)
    return _of_features(model, model.extractor.extract(images))


def _pooled(images):
    """The class token of the same network, from the same pixels."""
    import torch
    from transformers import AutoModel

    from bowlab.features.dinov2 import network_input

    network = AutoModel.from_pretrained(bowlab.DINOv2().model).eval()
    rows = []
    for i in range(len(images)):
        pixels = network_input(images.read(i).pixels, 224, 14)
        with torch.inference_mode():
            rows.append(network(torch.from_numpy(pixels).permute(2, 0, 1)[None]).pooler_output[0])
    return _of_rows(LogisticRegression(max_iter=2000), np.array(rows), images)
