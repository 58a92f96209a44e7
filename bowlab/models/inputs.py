"""What the models take as images, and how they describe them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from bowlab.datasets.image_set import ImageLike, ImageSet
from bowlab.features.extractor import Extractor
from bowlab.features.features import Features
from bowlab.runtime.sharing import is_repeatable, settings, shared

Data = ImageSet | Features
Images = Data | Iterable[ImageLike] | ImageLike


def as_data(X: Images, y: ArrayLike | None = None) -> Data:
    """Images or features, with the labels `y` if they are given."""
    if not isinstance(X, Data):
        return ImageSet(X, y)
    return X if y is None or y is images_of(X).labels else X.with_labels(y)


def images_of(data: Data) -> ImageSet:
    """The images themselves, or those of some features."""
    return data.images if isinstance(data, Features) else data


def part_of(data: Data, mask: np.ndarray) -> Data:
    """Some of the images. While `sharing`, their features are taken from those of all."""
    if isinstance(data, Features):
        return data.of_images(mask)
    part = data[mask]
    shared(part, "origin", lambda: (data, mask))  # `extracted` recalls this.
    return part


def extracted(extractor: Extractor, images: ImageSet) -> Features:
    """`extractor.extract(images)`, done once while `sharing`."""
    if not is_repeatable(extractor.get_params()):
        return extractor.extract(images)
    whole, mask = shared(images, "origin", lambda: (None, None))

    def extract() -> Features:
        if whole is None:
            return extractor.extract(images).pinned()
        return extracted(extractor, whole).of_images(mask)

    return shared(images, (type(extractor), settings(extractor)), extract)
