"""Where each word occurs: its patches, images and classes, and rankings of words by them."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from bowlab.features.features import Features
from bowlab.runtime.checks import check_choice
from bowlab.vocabulary.precision import equation_4

RANKINGS = {
    "representative": "Most class-representative",
    "mixed": "Most mixed",
    "largest": "Largest",
    "single-image": "From a single image",
}


class Occurrences:
    """The statistics of some words.

    `features` are the patches that can be shown, and `words` the word of each. They may be a
    sample, so the statistics come from `by_image`: (words, images) counts of every descriptor.
    """

    def __init__(self, features: Features, words: np.ndarray, by_image: sparse.csr_array) -> None:
        self.features, self.words, self.by_image = features, words, by_image
        self.sizes = by_image.sum(axis=1)

    @cached_property
    def class_images(self) -> sparse.csr_array:
        """(words, classes): how many images of each class show each word."""
        return self.by_image.sign() @ sparse.csr_array(self.features.images.membership, dtype=int)

    @property
    def precision(self) -> float:
        """Eq. 4 of the CPM paper; NaN unless each image has one class."""
        images = self.features.images
        if images.labels is None or images.multilabel:
            return np.nan
        descriptors = self.by_image @ sparse.csr_array(images.membership, dtype=int)
        s, n = descriptors[self.sizes > 0].tocsc(), self.class_images[self.sizes > 0].tocsc()
        counts = ((s[:, [m]].toarray(), n[:, [m]].toarray()) for m in range(len(images.classes)))
        return float(equation_4(counts, np.sum))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each word. Purity is the top class's share of the word's images.

        The top class has most of those images. Where images have several classes, one common
        class would top every word, so it is the class that is furthest above chance.
        """
        images, counts = self.features.images, self.class_images
        names = images.classes
        n_images, n_classes = np.diff(self.by_image.indptr), np.diff(counts.indptr)
        top, best = np.full(len(n_images), -1), np.zeros(len(n_images))
        if images.multilabel:
            seen, chance = counts.toarray(), images.membership.mean(axis=0)
            excess = (seen - n_images[:, None] * chance) / np.sqrt(chance * (1 - chance) + 1e-12)
            top = np.where(n_classes > 0, np.where(seen > 0, excess, -np.inf).argmax(axis=1), -1)
            best = seen[np.arange(len(seen)), top]
        elif counts.nnz:
            # One maximum finds both the count and its class, the first class winning ties.
            keys = counts.data * len(names) + len(names) - 1 - counts.indices
            keys = np.maximum.reduceat(keys, counts.indptr[:-1][n_classes > 0])
            best[n_classes > 0], place = np.divmod(keys, len(names))
            top[n_classes > 0] = len(names) - 1 - place
        columns = {
            "patches": self.sizes,
            "images": n_images,
            "classes": n_classes,
            "top class": pd.Categorical.from_codes(top, names),
            "purity": best / np.maximum(n_images, 1),
        }
        return pd.DataFrame(columns).rename_axis("word")

    def rank(self, by: str = "representative", of_class: object = None) -> np.ndarray:
        """Words in the order of one of `RANKINGS`, optionally only those that lean to a class.

        A representative word is in many images of one class and few others: the score is that
        class's images times its purity squared. A mixed word's score is the entropy of its classes.
        A word leans to a class that has at least as large a share of its images as of all images.
        """
        check_choice("by", by, RANKINGS)
        table, counts = self.table, self.class_images
        n_images, purity = table["images"].to_numpy(), table["purity"].to_numpy()
        leans = np.ones(len(table), bool)
        if of_class is not None:
            images = self.features.images
            if of_class not in images.classes:
                raise ValueError(f"There is no class {of_class!r} among these images.")
            own = images.classes == of_class
            purity = counts @ own.astype(int) / np.maximum(n_images, 1)
            leans = purity >= max(images.membership[:, own].mean(), 1e-12)
        if by == "representative":
            score = n_images * purity**3 if counts.nnz else n_images
        elif by == "mixed":
            word = np.repeat(np.arange(len(table)), np.diff(counts.indptr))
            share = counts.data / np.bincount(word, counts.data)[word]
            score = np.bincount(word, -share * np.log(share), len(table))
        elif by == "single-image":
            score = (self.sizes - 1) * (n_images == 1)
        else:
            score = self.sizes
        words = np.flatnonzero(leans & (score > 0))
        return words[np.argsort(-score[words], kind="stable")]

    def members(self, word: int, *, varied: bool = False) -> np.ndarray:
        """The descriptors of a word, from the most typical (nearest their mean) to the least.

        With `varied`, each image's most typical comes before any image's second.
        """
        rows = np.flatnonzero(self.words == word)
        if len(rows) < 2:
            return rows
        points = self.features.descriptors[rows]
        points -= points.mean(axis=0)
        rows = rows[np.argsort(np.einsum("ij,ij->i", points, points), kind="stable")]
        if varied:
            repeat = np.ones(len(rows), bool)
            repeat[np.unique(self.features.image_index[rows], return_index=True)[1]] = False
            rows = rows[np.argsort(repeat, kind="stable")]
        return rows
