"""A clustering tree over patches, which holds a vocabulary for every threshold."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from bowlab.features.features import Features
from bowlab.runtime.archive import Saveable
from bowlab.vocabulary.dendrogram import Dendrogram
from bowlab.vocabulary.precision import precision_curve


class WordTree(Dendrogram, Saveable):
    """The tree of a `linkage` over `features`.

    Where those are a sample, `counts` is (patches, images): how many of all the training
    descriptors each patch stands for.
    """

    def __init__(
        self, linkage: np.ndarray, features: Features, counts: sparse.csr_array | None = None
    ) -> None:
        if np.shape(linkage) != (len(features) - 1, 4):
            raise ValueError(
                f"A linkage over the vocabulary's {len(features):,} patches has shape "
                f"({len(features) - 1}, 4), not {np.shape(linkage)}."
            )
        super().__init__(linkage)
        self.linkage, self.features, self.counts = linkage, features, counts

    @cached_property
    def curve(self) -> pd.DataFrame:
        """At every merge height: the threshold, the words and, given classes, the precisions.

        "shuffled" is the mean that "precision" would have if the images' labels were shuffled.
        """
        features = self.features
        curve = precision_curve(self, features.class_index, features.image_index)
        has_classes = features.images.labels is not None and not features.images.multilabel
        return curve if has_classes else curve[["threshold", "words"]]
