"""An explanation as the picture with its heat, beside the words that counted most."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bowlab.features.features import Features
from bowlab.models.bag_of_words import BagOfWordsClassifier
from bowlab.models.explanation import (
    Explanation,
    check_model,
    explain_histogram,
    patch_contributions,
)
from bowlab.models.inputs import Images
from bowlab.plots.captions import origin
from bowlab.plots.display import beside
from bowlab.plots.html import Html, count
from bowlab.plots.mosaic import Mosaic, word_row
from bowlab.plots.pictures import Annotated
from bowlab.plots.printing import Printable
from bowlab.vocabulary.histograms import without_words
from bowlab.vocabulary.vocabulary import Vocabulary


class ShownExplanation(Explanation, Printable):
    """An `Explanation` of `label` `versus` a rival, in a one-image `scene` that has `words`."""

    vocabulary: Vocabulary
    scene: Features
    words: np.ndarray
    label: object
    versus: object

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
                word_row(self.vocabulary, word, patches)._replace(note=f"{sign * weight:+.3f}")
                for word, weight in strongest[strongest > 0].items()
            ]
            mosaics.append(Mosaic(shown, f"Words {side} “{self.label}”", patches))
        return mosaics

    def summary(self, shown: Iterable[int]) -> str:
        """Sentences on the score, how much of its evidence some words hold, and each kind's."""
        shown = list(shown)
        rival = "the other classes" if self.versus is None else f"“{self.versus}”"
        how = (
            f"It is {self.baseline:+.3f} plus what each word adds or takes away."
            if self.exact
            else "A word's number is how far the score would fall without it. They do not add up."
        )
        return (
            f"The score for “{self.label}” against {rival} is {self.value:+.3f}. {how} "
            f"The evidence is spread over {count(len(self.contributions), 'word')}, and the "
            f"share held by the {len(shown)} on show is {self.share(shown):.0%}."
        )

    def parts(self) -> list[Any]:
        picture, reasons = self.picture(), self.reasons()
        picture.caption = self.summary(word for mosaic in reasons for word in mosaic.words)
        return [picture, *reasons]

    def html(self) -> Html:
        return beside(*self.parts())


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
        evidence that some words hold. It shows itself as a picture, and has `save(path)`.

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
    histogram = without_words(model.count(words, scene), model.words_off_, len(model.vocabulary_))
    why = ShownExplanation(*explain_histogram(model, histogram, label, versus))
    why.vocabulary, why.scene, why.words = model.vocabulary_, scene, words
    why.label, why.versus = label, versus
    return why
