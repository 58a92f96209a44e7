"""Whether scores can be trusted: how well copies are found, and how often intervals cover."""

import io
import time
import tracemalloc

import numpy as np
from PIL import Image
from sklearn.base import BaseEstimator

import bowlab
from bowlab.datasets.copies import number_copies, thumbnail
from bowlab.datasets.download import find_data

_SAMPLE = 200
_CHANGES = [  # A scale, a filter and a JPEG quality.
    (1, Image.Resampling.BICUBIC, 70),
    (1, Image.Resampling.BICUBIC, 30),
    (1.3, Image.Resampling.BICUBIC, 85),
    (0.75, Image.Resampling.BICUBIC, 70),
    (0.5, Image.Resampling.BILINEAR, 50),
    (0.33, Image.Resampling.LANCZOS, 75),
]
_COARSE = [(0.5, Image.Resampling.NEAREST, 90)]
_EXPERIMENTS = 200


def copies():
    """The share of made copies that is found, and the copies that each set holds already."""
    sets = {"Caltech-101": bowlab.load_caltech101("all"), "VOC": bowlab.load_voc2007("trainval")}
    if others := find_data("other"):
        sets |= {path.name: bowlab.load_folder(path) for path in sorted(others.iterdir())}
    for name, images in sets.items():
        start = time.process_time()
        n_pictures = images.units().max() + 1
        spent = time.process_time() - start
        sample = images[np.random.default_rng(1).permutation(len(images))[:_SAMPLE]]
        yield {
            "Set": name,
            "Copies found, %": f"{_found(sample, _CHANGES):.1f}",
            "If halved by nearest pixel, %": f"{_found(sample, _COARSE):.1f}",
            "Copies in the set": f"{len(images) - n_pictures} of {len(images):,}",
            "CPU ms an image, with decoding": 1000 * spent / len(images),
        }


def _found(images, changes):
    found = []
    for change in changes:
        made = [_changed(path, *change) for path in images.paths]
        ours, theirs = np.split(bowlab.ImageSet([*images.paths, *made]).units(), 2)
        found.append(ours == theirs)
    return 100 * np.mean(found)


def _changed(path, scale, resampling, quality):
    picture, file = Image.open(path).convert("RGB"), io.BytesIO()
    size = int(scale * picture.width), int(scale * picture.height)
    picture.resize(size, resampling).save(file, "JPEG", quality=quality)
    return Image.open(file)


def copy_search():
    """The search among 20,000 thumbnails, of different pictures and of the hardest kinds."""
    rng = np.random.default_rng(0)
    scene = rng.integers(90, 110, (48, 48, 3), np.uint8)

    def visited():
        frame, (y, x) = scene.copy(), 2 * rng.integers(24, size=2)
        frame[y : y + 2, x : x + 2] += rng.integers(20, 100, dtype=np.uint8)
        return frame

    kinds = {
        "Different pictures": lambda: rng.integers(rng.integers(99, 256), size=scene.shape),
        "Empty frames of one shade, with noise": lambda: rng.integers(96, 104, scene.shape),
        "One scene, with a speck that moves": visited,
    }
    number_copies(["compile"], [thumbnail(scene)])
    for name, draw in kinds.items():
        thumbnails = [thumbnail(draw().astype(np.uint8)) for _ in range(20_000)]
        tracemalloc.start()
        start = time.process_time()
        numbers = number_copies([str(i) for i in range(len(thumbnails))], thumbnails)
        spent, (_, peak) = time.process_time() - start, tracemalloc.get_traced_memory()
        tracemalloc.stop()
        yield {
            "20,000 images": name,
            "Pictures": f"{numbers.max() + 1:,}",
            "CPU seconds": spent,
            "Peak MB": peak / 1e6,
        }


class _NearestMean(BaseEstimator):
    """A steady learner: the nearer class mean, in ten of an image's twenty numbers."""

    def __init__(self, start):
        self.start = start

    def fit(self, features, y):
        self.means_ = np.array([features.descriptors[y == label].mean(axis=0) for label in (0, 1)])
        return self

    def predict(self, features):
        gaps = (features.descriptors[:, None] - self.means_)[..., self.start : self.start + 10]
        return (gaps**2).sum(axis=2).argmin(axis=1)


class _FewWords(BaseEstimator):
    """An unsteady learner, however much it sees: a few images as words, each with one class."""

    def __init__(self, n_words):
        self.n_words = n_words

    def fit(self, features, y):
        self.words_at_ = features.descriptors[: self.n_words]
        self.votes_ = np.bincount(self._words(features), 2 * y - 1)
        return self

    def _words(self, features):
        return ((features.descriptors[:, None] - self.words_at_) ** 2).sum(axis=2).argmin(axis=1)

    def predict(self, features):
        return (self.votes_[self._words(features)] > 0).astype(int)


def coverage():
    """How often `compare`'s 95% interval holds the mean lead over all such training sets."""
    contests = {
        "Steady": {"a": _NearestMean(0), "b": _NearestMean(10)},
        "Unsteady": {"a": _FewWords(4), "b": _FewWords(16)},
    }
    rng = np.random.default_rng(0)
    for name, models in contests.items():
        for n_train, n_test in (3, 100), (10, 10), (20, 100), (200, 200):
            truth = np.mean([_lead(models, n_train, rng) for _ in range(10 * _EXPERIMENTS)])
            row = {"Learners": name, "Training and test images a class": f"{n_train} and {n_test}"}
            for splits in (1, 5):
                sets = (_drawn(n_train + n_test, rng) for _ in range(_EXPERIMENTS))
                tables = (
                    bowlab.compare(models, s, splits=splits, train_size=n_train) for s in sets
                )
                leads = [table.estimate("a", "b") for table in tables]
                covered = np.mean([lead.low <= truth <= lead.high for lead in leads])
                row[f"{splits} split{'s' * (splits > 1)}"] = f"{covered:.0%}"
            yield row


def _lead(models, n_train, rng):
    train, test = _drawn(n_train, rng), _drawn(50, rng)
    fitted = [model.fit(train, train.images.labels) for model in models.values()]
    a, b = (np.mean(model.predict(test) == test.images.labels) for model in fitted)
    return a - b


def _drawn(n_each, rng):
    """Two classes of images that are each twenty numbers, the second class's a little higher."""
    labels = rng.permutation(2 * n_each) % 2
    images = bowlab.ImageSet([f"/drawn/{i}.png" for i in range(len(labels))], labels)
    numbers = rng.normal(0.35 * labels[:, None], size=(len(labels), 20))
    return bowlab.Features(images, numbers, np.arange(len(labels)), np.zeros((len(labels), 2)))
