"""What a saved file holds: each kind of object, and its fields. docs/format.md describes it.

The names on the left are the format, and never change within a version. Those on the right are
the code's, and may.
"""

from typing import NamedTuple

FORMAT_VERSION = 3
OWN = "own"  # The kind of a class from outside bowlab.


class Kind(NamedTuple):
    """A class, with its constructor's arguments and its other attributes by field."""

    class_name: str
    settings: dict[str, str]
    state: dict[str, str]


def _named(fields: str) -> dict[str, str]:
    return {field: field for field in fields.split()}


def _fitted(fields: str) -> dict[str, str]:
    return {field: f"{field}_" for field in fields.split()}


_MACHINE = _fitted("multilabel absent classes support weights intercepts sigma C")
_MODEL = "extractor words vocabulary pyramid shares"

KINDS = {
    "images": Kind(
        "ImageSet",
        _named("paths name parts skipped"),
        _named("labels groups known thumbnails absent"),
    ),
    "features": Kind(
        "Features",
        _named("images descriptors image_index positions scales angles image_sizes extractor"),
        {},
    ),
    "packed": Kind("PackedDescriptors", _named("codes"), {}),
    "mixed": Kind("MixedDescriptors", _named("parts kind_index"), {}),
    "combined": Kind("CombinedExtractor", _named("extractors"), {}),
    "dense-colour": Kind("DenseColour", _named("size resize"), {}),
    "hessian-laplace": Kind(
        "HessianLaplace", _named("max_keypoints oriented root peak_threshold"), {}
    ),
    "dense-sift": Kind("DenseSIFT", _named("size step root resize"), {}),
    "dog-sift": Kind("DoGSIFT", _named("max_keypoints root"), {}),
    "dinov2": Kind("DINOv2", _named("model size layer revision"), {}),
    "vocabulary": Kind(
        "Vocabulary",
        _named("centres word_of_centre features assignments"),
        _named("counts tree threshold") | {"names": "name_store"},
    ),
    "tree": Kind("WordTree", _named("linkage features counts"), {}),
    "cpm": Kind(
        "CPMWords",
        _named("threshold search_range max_descriptors random_state"),
        _fitted("vocabulary threshold peak linkage"),
    ),
    "k-means": Kind(
        "KMeansWords",
        _named("n_words max_iter max_descriptors random_state"),
        _fitted("vocabulary"),
    ),
    "radius": Kind(
        "RadiusWords",
        _named("radius n_draws max_words max_descriptors random_state"),
        _fitted("vocabulary"),
    ),
    "refined": Kind(
        "RefinedWords",
        _named("words passes kernel classifier random_state"),
        _fitted("vocabulary stages thresholds selection"),
    ),
    "by-kind": Kind("WordsByKind", _named("words"), _fitted("vocabulary")),
    "pruned": Kind("PrunedWords", _named("words small"), _fitted("vocabulary")),
    "aggregated": Kind(
        "AggregatedWords",
        _named("words method alpha beta sample_size min_share random_state"),
        _fitted("vocabulary bases n_clusters"),
    ),
    "bottleneck": Kind("BottleneckWords", _named("n_words words smoothing"), _fitted("vocabulary")),
    "ridge": Kind("KernelRidge", _named("kernel C"), _MACHINE | _fitted("agreement")),
    "svm": Kind("KernelSVM", _named("kernel C folds random_state"), _MACHINE),
    "transformer": Kind(
        "BagOfWordsTransformer", _named("extractor words pyramid"), _fitted(_MODEL)
    ),
    "classifier": Kind(
        "BagOfWordsClassifier",
        _named("extractor words kernel classifier pyramid power nearest C random_state"),
        _fitted(
            f"{_MODEL} power nearest rarity classifier classes histograms training_images words_off"
        ),
    ),
}
