"""How right the defaults are. No Caltech problem but F, G and H had a part in choosing them."""

import numpy as np
from PIL import Image

import bowlab
from bowlab import BagOfWordsClassifier, CPMWords, HessianLaplace, KMeansWords, compare

_SPLITS = 3


def defaults():
    model = {"default": BagOfWordsClassifier()}
    table = compare(model, _scoring_problems(), splits=_SPLITS)
    yield _row("Six problems of ten Caltech classes", table.estimate("default"))
    classes = np.concatenate([each.classes for each in bowlab.load_caltech_problems().values()])
    table = compare(model, bowlab.load_caltech101(classes), splits=_SPLITS, train_size=15)
    yield _row("All 90 classes, with 15 training images each", table.estimate("default"))
    table = compare(model, bowlab.load_voc2007("train"), bowlab.load_voc2007("val"))
    yield _row("VOC 2007, train → val (mean average precision)", table.estimate("default"))


def poses():
    """The objects of problems A and B, set anywhere on a larger grey ground."""
    turning = HessianLaplace(max_keypoints=500, oriented=True, root=True, peak_threshold=0.0003)
    models = {
        "The default": BagOfWordsClassifier(),
        "Turning keypoints and colour": BagOfWordsClassifier([turning, bowlab.DenseColour()]),
    }
    problems = _scoring_problems()
    for about, turn in (("Off centre", 0), ("Off centre and turned", 360)):
        moved = [_scattered(problems[name], turn) for name in "AB"]
        scores = compare(models, moved, splits=1).trials.pivot_table("score", "method", "problem")
        for name, (a, b) in scores.iterrows():
            yield {"Objects": about, "Model": name, "A, %": 100 * a, "B, %": 100 * b}


def imbalance():
    """Four training images a class, and then forty of three classes. The test set is the same."""
    keypoints = _keypoints()
    for words in (CPMWords(), KMeansWords(200)):
        for classifier in ("ridge", "svm"):
            model = BagOfWordsClassifier(words=words, classifier=classifier)
            changes = [
                np.mean([_gain_from_more(model, features, seed) for seed in range(_SPLITS)])
                for features in keypoints.values()
            ]
            change = 100 * bowlab.interval(changes)
            yield {"Words": f"`{words}`", "Machine": classifier, "Change, points": f"{change:+.1f}"}


def _row(about, estimate):
    return {"Job": about, "Score, %": f"{100 * estimate:.1f}", "Evidence": estimate.evidence}


def _scoring_problems():
    problems = bowlab.load_caltech_problems()
    return {name: problems[name] for name in ("paper", *"ABCDE")}


def _keypoints():
    return {name: HessianLaplace().extract(each) for name, each in _scoring_problems().items()}


def _gain_from_more(model, features, seed):
    rng, label = np.random.default_rng(seed), features.images.main_class
    members = [rng.permutation(np.flatnonzero(label == each)) for each in np.unique(label)]
    large = rng.choice(np.flatnonzero(np.bincount(label) >= 45), 3, replace=False)
    uneven = [own[: 40 if each in large else 4] for each, own in enumerate(members)]
    test = features.of_images(np.setdiff1d(np.arange(len(label)), np.concatenate(uneven)))
    before, after = (
        model.fit(features.of_images(np.concatenate(parts))).score(test)
        for parts in ([own[:4] for own in members], uneven)
    )
    return after - before


def _scattered(images, turn):
    rng, pictures = np.random.default_rng(0), []
    for path in images.paths:
        picture = Image.open(path).convert("RGBA")
        side = int(1.5 * max(picture.size))
        picture = picture.rotate(rng.uniform(0, turn), Image.Resampling.BILINEAR, expand=True)
        ground = Image.new("RGB", (side, side), "grey")
        ground.paste(picture, rng.integers(side - np.array(picture.size) + 1).tolist(), picture)
        pictures.append(ground)
    return bowlab.ImageSet(pictures, images.labels, name=images.name)
