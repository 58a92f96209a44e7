"""Past the papers: score against size for each algorithm, and the strongest recipes."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from bowlab.datasets.image_set import ImageSet
from bowlab.experiments.claims import describe
from bowlab.experiments.results import Results
from bowlab.experiments.study import Split, Study, Trial
from bowlab.features.dense_sift import DenseSIFT
from bowlab.features.dinov2 import DINOv2
from bowlab.features.extractor import Extractor
from bowlab.features.hessian_laplace import HessianLaplace
from bowlab.vocabulary.bottleneck import BottleneckWords
from bowlab.vocabulary.cpm import CPMWords
from bowlab.vocabulary.kmeans import KMeansWords
from bowlab.vocabulary.radius import RadiusWords
from bowlab.vocabulary.refinement import RefinedWords
from bowlab.vocabulary.vocabulary import Words
from bowlab.vocabulary.vwa import AggregatedWords


class Recipe(NamedTuple):
    """The arguments of a `BagOfWordsClassifier`."""

    extractor: Extractor
    words: Words
    kernel: str = "intersection"
    pyramid: int = 1


# Chosen on ten other Caltech-101 classes and inside VOC train. The first of each is the baseline.
CALTECH_RECIPES = {
    "K-means": Recipe(HessianLaplace(), KMeansWords(200)),
    "Class-aware": Recipe(HessianLaplace(), BottleneckWords(200)),
    "Best SIFT": Recipe(DenseSIFT((32, 48, 64, 96), root=True), KMeansWords(1000), pyramid=3),
    "DINOv2": Recipe(DINOv2(), KMeansWords(200)),
}
VOC_RECIPES = {
    "K-means": Recipe(DenseSIFT(), KMeansWords(200)),
    "Class-aware": Recipe(DenseSIFT(), BottleneckWords(200)),
    "Best SIFT": Recipe(DenseSIFT((16, 24, 40), root=True), KMeansWords(4000), "chi2", 2),
    "DINOv2": Recipe(DINOv2(), KMeansWords(1000), "chi2"),
}


def recipe_table(
    recipes: dict[str, Recipe], images: ImageSet, test: ImageSet | None = None, splits: int = 5
) -> pd.DataFrame:
    """Each recipe's score, and its paired lead over the first."""
    rows, scores = [], []
    for name, recipe in recipes.items():
        parts = [recipe.extractor.extract(part) for part in (images, test) if part is not None]
        results = Study(*parts, splits=splits).run(functools.partial(_recipe_trial, recipe), name)
        scores.append(100 * results.values("recipe"))
        rows.append(
            {
                "Vocabulary": name,
                "Extractor": recipe.extractor,
                "Words": f"{results.values('recipe', 'words').mean():,.0f}",
                "Kernel": recipe.kernel,
                "Pyramid": recipe.pyramid,
                "Score, %": describe(results.estimate(scores[-1]).within(0, 100), ".1f"),
                "Lead, points": describe(results.estimate(scores[-1] - scores[0]), "+.1f"),
            }
        )
    table = pd.DataFrame(rows).astype(str)
    table.attrs["protocol"] = f"{results.protocol}; {results.measure}"
    return table


def size_study(study: Study, sizes: Sequence[int] = (50, 200, 500)) -> Results:
    """Every algorithm: those that take a size at each of `sizes`, and the others as they come."""
    return study.run(functools.partial(_size_trials, sizes=sizes), "Sizes")


def _recipe_trial(recipe: Recipe, split: Split) -> Iterator[Trial]:
    yield split.trial("recipe", recipe.words, [recipe.kernel], pyramid=recipe.pyramid)


def _size_trials(split: Split, sizes: Sequence[int]) -> Iterator[Trial]:
    for size in sizes:
        yield split.trial("K-means", KMeansWords(size), setting=size)
        yield split.trial("class-aware", BottleneckWords(size), setting=size)
    yield split.trial("CPM", CPMWords())
    yield split.trial("refined", RefinedWords())
    yield split.trial("radius", RadiusWords())
    yield split.trial("aggregated", AggregatedWords(min_share=3e-4))
