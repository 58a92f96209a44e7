"""The one way to run an experiment: any models, on the same splits of any data."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bowlab.algorithms.kmeans import KMeansWords
from bowlab.algorithms.words import Words
from bowlab.experiments.comparison import Comparison
from bowlab.experiments.protocol import Split, fixed_protocol, random_protocol
from bowlab.experiments.trial import content_key, fresh_copy, images_seen, last_step, run_trial
from bowlab.features.features import Features, check_same_extractor
from bowlab.features.hessian_laplace import HessianLaplace
from bowlab.models.bag_of_words import BagOfWordsClassifier
from bowlab.models.inputs import Data, images_of, part_of
from bowlab.models.scoring import held_out
from bowlab.runtime.cache import fingerprint
from bowlab.runtime.checks import check_choice, check_count
from bowlab.runtime.parallel import map_jobs
from bowlab.runtime.progress import progress
from bowlab.runtime.sharing import sharing
from bowlab.vocabulary.vocabulary import Vocabulary

Entry = tuple[Any, str, Any]  # A row of the comparison: its method, kernel and estimator.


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
    call resumes; but not if it is unseeded or frozen, or runs code from outside bowlab and
    scikit-learn. Test images that copy training ones are left out, and the `protocol` counts them.

    Parameters
    ----------
    models : by name, or in a list
        scikit-learn classifiers or pipelines, `Words`, or finished vocabularies. Given images,
        the last two share one extractor: a vocabulary's own, or else `HessianLaplace()`, unless
        all are K-means and so take the default. Each model is trained again, unless it is wrapped
        in scikit-learn's `FrozenEstimator`.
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
    names = [method for method, _, _ in entries]
    baseline = names[0] if baseline is None else check_choice("baseline", baseline, names)
    if test is not None and len(problems) > 1:
        raise ValueError("A fixed test set goes with one training set, not a list of problems.")
    seeds = range(check_count("splits", splits) if test is None else 1)
    trials = []
    for name, problem in progress(problems.items(), "Problems"):
        sets = [_labelled(each) for each in (problem, test) if each is not None]
        key = fingerprint(*map(content_key, sets))
        job = functools.partial(_run_split, name, sets, key, train_size, entries)
        with sharing():
            for rows in map_jobs(job, seeds, "Splits", heavy=True):
                trials += rows
    done = [row["design"] for row in trials[:: len(entries)]]
    protocol = random_protocol(done, train_size) if test is None else fixed_protocol(*done)
    return Comparison.of(trials, baseline, protocol)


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
                entries.append((name, kernel, fresh_copy(wrapped)))
        elif hasattr(model, "predict"):
            kernel = getattr(last_step(model), "kernel", "")
            entries.append((name, kernel if isinstance(kernel, str) else "", fresh_copy(model)))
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
    problem: str, sets: list[Data], key: str, size: float, entries: list[Entry], seed: int
) -> list[dict[str, Any]]:
    """The trials on one split of a set, or on a training set and a test set."""
    whole = images_of(sets[0])
    with sharing():
        first, sides = np.ones(len(whole), bool), sets
        if len(sets) == 1:
            first = whole.split_mask(size, seed=seed)
            sides = [part_of(sets[0], side) for side in (first, ~first)]
        train, test = sides
        check_same_extractor(*(getattr(side, "extractor", None) for side in sides))
        held = held_out(test, images_of(train), *images_seen(entries))
        if held.is_training:
            raise ValueError(
                "Every test image is among the training images, or those that a vocabulary was "
                "made from or a frozen model was trained on. That inflates scores. Test on others."
            )
        key = fingerprint(key, first, held.images.known)
        design = Split(problem, whole, first, held._replace(data=held.images))
        rows = []
        for method, kernel, estimator in progress(entries, "Models"):
            names = {"problem": problem, "split": seed, "method": method, "kernel": kernel}
            rows.append(names | run_trial(estimator, train, held.data, key) | {"design": design})
        return rows
