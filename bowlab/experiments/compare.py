"""The one way to run an experiment: any models, on the same splits of any data."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bowlab.algorithms.kmeans import KMeansWords
from bowlab.algorithms.words import Words
from bowlab.experiments.comparison import Comparison
from bowlab.experiments.trial import Split, content_key, last_step, run_trial
from bowlab.features.features import Features, check_same_extractor
from bowlab.features.hessian_laplace import HessianLaplace
from bowlab.models.bag_of_words import BagOfWordsClassifier
from bowlab.models.inputs import Data, check_new_groups, images_of, part_of, truth_of
from bowlab.runtime.cache import fingerprint
from bowlab.runtime.checks import check_choice, check_count
from bowlab.runtime.parallel import map_jobs
from bowlab.runtime.progress import progress
from bowlab.runtime.sharing import parts, sharing
from bowlab.vocabulary.vocabulary import Vocabulary


class Entry(NamedTuple):
    """One row of the comparison."""

    method: str
    kernel: str
    estimator: Any


def compare(
    models: Mapping[str, Any] | Sequence[Any],
    data: Data | Sequence[Data] | Mapping[str, Data],
    test: Data | None = None,
    *,
    splits: int = 5,
    train_size: float = 0.5,
    kernels: str | Sequence[str] | None = None,
    pyramid: int | None = None,
    classifier: str | None = None,
    baseline: str | None = None,
) -> Comparison:
    """Fit each model on training images, and score it on others, as you would yourself.

    Steps that models share are computed once. Each trial is cached as it ends, so an interrupted
    call resumes; but not if it is unseeded, or runs code from outside bowlab and scikit-learn.

    Parameters
    ----------
    models : by name, or in a list
        scikit-learn classifiers or pipelines, `Words`, or finished vocabularies. Given images,
        the last two share one extractor: a vocabulary's own, or else `HessianLaplace()`, unless
        all are K-means and so take the default.
    data : labelled ImageSet or Features; or a list or dict of them, as separate problems
    test : ImageSet or Features, optional
        A fixed test set. Otherwise split s of each problem is `data.split(train_size, seed=s)`.
    splits : int
    train_size : a share of each class, or a number of its images
    kernels, pyramid, classifier : optional
        Settings of the `BagOfWordsClassifier` that is put round each `Words` or vocabulary. Each
        of several `kernels` gets a row.
    baseline : str, optional
        The name that differences are taken from; by default the first.

    Returns
    -------
    Comparison
        A DataFrame with a row for each method and kernel: its mean `words`, cluster `precision`
        and `seconds` (less any shared steps), its `score` with a 95% interval (`low`, `high`), its
        paired `difference` from the baseline with an interval, and the `protocol`. It also has
        the tables `trials`, `predictions` and `class_scores`, and `estimate` for other leads.

    Examples
    --------
    >>> from bowlab import HessianLaplace, KMeansWords, make_toy_objects
    >>> features = HessianLaplace().extract(make_toy_objects(6))
    >>> table = compare({"few": KMeansWords(3), "many": KMeansWords(200)}, features, splits=2)
    >>> len(table.trials), table.estimate("many", "few").evidence
    (4, '2 splits')
    """
    problems = _problems(data)
    options = {"pyramid": pyramid, "classifier": classifier}
    has_features = any(isinstance(problem, Features) for problem in problems.values())
    entries = _entries(models, kernels, options, has_features)
    names = [entry.method for entry in entries]
    baseline = names[0] if baseline is None else check_choice("baseline", baseline, names)
    if test is not None and len(problems) > 1:
        raise ValueError("A fixed test set goes with one training set, not a list of problems.")
    seeds = range(check_count("splits", splits) if test is None else 1)
    trials = []
    for name, problem in progress(problems.items(), "Problems"):
        whole = _labelled(problem)
        job = functools.partial(
            _run_split,
            entries=entries,
            data=whole,
            test=None if test is None else _labelled(test),
            size=train_size,
            key=content_key(whole),
        )
        with sharing():
            for rows in map_jobs(job, seeds, "Splits", heavy=True):
                trials += [{"problem": name, **row} for row in rows]
    return Comparison.of(trials, baseline, _protocol(problems, test, len(seeds), train_size))


def _entries(
    models: Any, kernels: str | Sequence[str] | None, options: dict, has_features: bool
) -> list[Entry]:
    if not isinstance(models, Mapping):
        listed = models if isinstance(models, list | tuple) else [models]
        models = _by_name(listed, [" ".join(repr(model).split()) for model in listed])
    if not models:
        raise ValueError("Give at least one model to compare.")
    options = {name: value for name, value in options.items() if value is not None}
    bare = {name for name, model in models.items() if isinstance(model, Words | Vocabulary)}
    if not bare and (options or kernels):
        raise ValueError(
            "kernels, pyramid and classifier apply to Words and vocabularies. A whole model "
            "keeps its own settings, so write them there: BagOfWordsClassifier(pyramid=3)."
        )
    if not has_features:
        options["extractor"] = _common_extractor([models[name] for name in models if name in bare])
    kernels = [kernels] if isinstance(kernels, str) else kernels
    entries = []
    for name, model in models.items():
        if name in bare:
            for kernel in kernels or ["intersection"]:
                wrapped = BagOfWordsClassifier(words=model, kernel=kernel, **options)
                entries.append(Entry(name, kernel, wrapped))
        elif hasattr(model, "predict"):
            kernel = getattr(last_step(model), "kernel", "")
            entries.append(Entry(name, kernel if isinstance(kernel, str) else "", model))
        else:
            raise TypeError(f"{model!r} cannot predict. Give classifiers, Words or vocabularies.")
    return entries


def _common_extractor(bare: list[Words | Vocabulary]) -> Any:
    """Left to themselves, K-means and other words would take different ones: no fair contest."""
    if all(isinstance(words, KMeansWords) for words in bare):
        return None
    finished = [words.extractor for words in bare if isinstance(words, Vocabulary)]
    return finished[0] if finished else HessianLaplace()


def _problems(data: Any) -> dict[str, Data]:
    if isinstance(data, Mapping) and data:
        return dict(data)
    listed = data if isinstance(data, list | tuple) and data else [data]
    return _by_name(listed, [images_of(_checked(each)).name for each in listed])


def _by_name(items: Sequence[Any], names: list[str]) -> dict[str, Any]:
    """Names that recur are numbered."""
    return {
        name if names.count(name) == 1 else f"{name} ({number})": item
        for number, (name, item) in enumerate(zip(names, items, strict=True), 1)
    }


def _checked(data: Any) -> Data:
    if not isinstance(data, Data):
        raise TypeError("Give an ImageSet, such as ImageSet(paths, labels), or its Features.")
    images_of(data).require_labels("compare")
    return data


def _labelled(data: Any) -> Data:
    """The data, with digests of its files as they are now."""
    return data.pinned() if isinstance(_checked(data), Features) else data.pinned(data.digests())


def _run_split(
    seed: int, entries: list[Entry], data: Data, test: Data | None, size: float, key: str
) -> list[dict[str, Any]]:
    with sharing():
        if test is None:
            first = images_of(data).split_mask(size, seed=seed)
            split = Split(part_of(data, first), part_of(data, ~first), fingerprint(key, first))
        else:
            split = Split(data, test, fingerprint(key, content_key(test)))
        _check_fair(split, [entry.estimator for entry in entries])
        trained, tested = images_of(split.train), images_of(split.test)
        common = {"images": tested, "truth": truth_of(tested, trained), "trained": len(trained)}
        rows = []
        for method, kernel, estimator in progress(entries, "Models"):
            outcome = run_trial(estimator, split)
            rows.append({"split": seed, "method": method, "kernel": kernel, **outcome, **common})
        return rows


def _check_fair(split: Split, estimators: list[Any]) -> None:
    test = images_of(split.test)
    if not len(test):
        raise ValueError("No image is left to test on. Add more images, or groups, of each class.")
    if isinstance(split.train, Features) and isinstance(split.test, Features):
        check_same_extractor(split.train.extractor, split.test.extractor)
    seen = [("the training images", images_of(split.train))]
    for part in parts(estimators):
        if isinstance(part, Vocabulary) and part.features is not None:
            seen.append(("the images that a vocabulary was made from", part.features.images))
    for where, images in seen:
        copies = np.flatnonzero(test.among(images))
        if len(copies):
            raise ValueError(
                f"{len(copies):,} test images, such as {test.title(copies[0])}, are among {where}. "
                "That inflates scores. Test on others."
            )
        check_new_groups(test, images)


def _protocol(problems: dict[str, Data], test: Data | None, n_splits: int, size: float) -> str:
    """What was trained on and tested on."""
    name = next(iter(problems)) if len(problems) == 1 else f"{len(problems)} problems"
    n_images = sum(len(images_of(problem)) for problem in problems.values())
    if test is not None:
        return f"{name} ({n_images:,} images) → {images_of(test).name} ({len(images_of(test)):,})"
    splits = "one split" if n_splits == 1 else f"{n_splits} splits"
    amount = f"{size:.0%} of each class" if size < 1 else f"{size} images a class"
    how = "into halves" if size == 0.5 else f"with {amount} for training"
    return f"{name}, {n_images:,} images, {splits} {how}"
