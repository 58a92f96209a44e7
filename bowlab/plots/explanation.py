"""An explanation as the picture with its heat, beside the words that counted most."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bowlab.features.features import Features
from bowlab.models.bag_of_words import BagOfWordsClassifier
from bowlab.models.explanation import (
    Explanation,
    check_model,
    explain_histogram,
    patch_contributions,
)
from bowlab.models.inputs import Images
from bowlab.plots.captions import kind_of, origin
from bowlab.plots.display import beside
from bowlab.plots.html import Html, legend, tag
from bowlab.plots.mosaic import Mosaic, word_row
from bowlab.plots.pictures import Annotated
from bowlab.plots.printing import Printable
from bowlab.vocabulary.vocabulary import Vocabulary


class ShownExplanation(Explanation, Printable):
    """An `Explanation` of `label` `versus` a rival, in a one-image `scene` that has `words`."""

    vocabulary: Vocabulary
    scene: Features
    words: np.ndarray
    label: object
    versus: object

    @property
    def kinds(self) -> pd.DataFrame:
        """Each kind of word's `contribution` on balance, and its `share` of them by size."""
        sums = self.contributions.sort_index().groupby(self.vocabulary.kinds, sort=False).sum()
        return pd.DataFrame({"share": sums.abs() / (sums.abs().sum() or 1), "contribution": sums})

    def picture(self) -> Annotated:
        """The picture, with contours round the places that speak for and against the class."""
        rival = f"against “{self.label}”" if self.versus is None else f"for “{self.versus}”"
        heat, key = patch_contributions(self, self.words), (f"for “{self.label}”", rival)
        return Annotated(self.scene, self.scene.images.title(0), heat=heat, key=key)

    def reasons(self, rows: int = 3, patches: int = 4) -> list[Mosaic]:
        """The words that speak most for the class, and those that speak most against it."""
        mosaics = []
        for side, sign in (("for", 1), ("against", -1)):
            strongest = (sign * self.contributions).nlargest(rows)
            shown = [
                word_row(self.vocabulary, word, patches)._replace(
                    note=f"{kind_of(self.vocabulary, word)} {sign * weight:+.3f}".strip()
                )
                for word, weight in strongest[strongest > 0].items()
            ]
            mosaics.append(Mosaic(shown, f"Words {side} “{self.label}”", patches))
        return mosaics

    def summary(self, shown: Iterable[int]) -> str:
        """Sentences on the score, how much of its evidence some words hold, and each kind's."""
        shown = list(shown)
        rival = "the other classes" if self.versus is None else f"“{self.versus}”"
        how = "A word's number is how far the score would fall without it, so they do not add up."
        if self.exact:
            start = f", starting from {self.baseline:+.3f}" if self.baseline else ""
            how = f"It is the sum of what each word adds or takes away{start}."
        kinds = [
            f"{share:.0%} {kind} ({contribution:+.3f})"
            for kind, share, contribution in self.kinds.itertuples()
        ]
        return (
            f"The score for “{self.label}” against {rival} is {self.value:+.3f}. {how} "
            f"The words on show ({len(shown):,} of the picture's {len(self.contributions):,}) "
            f"hold {self.share(shown):.0%} of the evidence."
        ) + (
            f" On balance, the evidence is {', '.join(kinds[:-1])} and {kinds[-1]}."
            if kinds[1:]
            else ""
        )

    def parts(self) -> list[Any]:
        picture, reasons = self.picture(), self.reasons()
        picture.caption = self.summary(word for mosaic in reasons for word in mosaic.words)
        return [picture, *reasons]

    def html(self) -> Html:
        classes = self.vocabulary.occurrences.features.images.classes
        return tag("div", beside(*self.parts()), legend(classes))


def explain(
    model: BagOfWordsClassifier, image: Images, label: object, versus: object = None
) -> ShownExplanation:
    """Split one image's score for a class among its words.

    Parameters
    ----------
    model : a fitted BagOfWordsClassifier
    image : a path, or an ImageSet, Features or list of one image
    label : class
    versus : class, optional
        Explain the contest with this class. By default, the mean of the contests with all others.

    Returns
    -------
    Explanation
        The `value`, and the words' `contributions`. With the intersection and linear kernels it
        is `exact`: they and the `baseline` add up to the value. `share(words)` is the part of the
        evidence that some words hold, and `kinds` divides it among shape, texture and colour. It
        shows itself as a picture, and has `save(path)`.

    Examples
    --------
    >>> from bowlab import HessianLaplace, KMeansWords, make_toy_objects
    >>> train, test = make_toy_objects(2).split()
    >>> model = BagOfWordsClassifier(HessianLaplace(), KMeansWords(50)).fit(train)
    >>> why = explain(model, test[0], "owl")
    >>> bool(np.isclose(why.contributions.sum(), why.value))
    True
    """
    check_model(model)
    scene = model.features(image)
    if len(scene.images) != 1:
        raise ValueError(f"Explain one image at a time, not {len(scene.images)}.")
    why = explain_words(model, scene, model.vocabulary_.quantise(scene), label, versus)
    why.origin = origin(model.vocabulary_, model)
    return why


def explain_words(
    model: BagOfWordsClassifier, scene: Features, words: np.ndarray, label: object, versus: object
) -> ShownExplanation:
    """`explain`, where the word of each patch of a one-image `scene` is known."""
    histogram = model.ignoring(model.count(words, scene))
    why = ShownExplanation(*explain_histogram(model, histogram, label, versus))
    why.vocabulary, why.scene, why.words = model.vocabulary_, scene, words
    why.label, why.versus = label, versus
    return why
