"""Opening what `save` wrote, and finding its images."""

import functools
from pathlib import Path
from typing import Any

import bowlab
from bowlab.datasets.digests import present_digest
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.labels import label_table
from bowlab.runtime.archive import read_archive
from bowlab.runtime.files import PathLike, full_path, not_found
from bowlab.runtime.schema import KINDS


def load(path: PathLike, images: PathLike | None = None) -> Any:
    """Read a saved vocabulary, `…Words` estimator, classifier or transformer. No code is run.

    Images are looked for where they lay relative to the file, and then at their old paths. A
    model predicts without them; only its patches need them.

    Parameters
    ----------
    path : file
    images : folder, optional
        Where the images are now. They are recognised by content, even under other names.

    Returns
    -------
    The object that was saved.

    Examples
    --------
    >>> import tempfile, bowlab
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bowlab.Vocabulary([[0], [5]], names={1: "high"}).save(f"{folder}/words.npz")
    ...     load(f"{folder}/words.npz").names
    {1: 'high'}
    """
    # A class becomes known to the format when its module is imported.
    for kind in KINDS.values():
        getattr(bowlab, kind.class_name, None)
    whole, objects = read_archive(path)
    image_sets = [each for each in objects if isinstance(each, ImageSet)]
    for each in image_sets:
        if each.multilabel:
            each.labels = label_table(each.labels, absent=each.absent)
    for model in objects:
        _restore_links(model)
    if images is not None:
        _find_images(image_sets, full_path(images))
    return whole


def _restore_links(model: Any) -> None:
    """Tell a model's vocabulary what a file records only in the model."""
    if getattr(model, "extractor_", None) is not None:
        # A user's own extractor is left out of the words, so that they open without its class.
        patches = model.vocabulary_.occurrences.features
        patches.extractor = patches.extractor or model.extractor_
    if hasattr(model, "words_off_"):
        model.vocabulary_ = (model.words_ or model).vocabulary_.with_off(model.words_off_)


def _find_images(image_sets: list[ImageSet], folder: Path) -> None:
    if not folder.is_dir():
        raise not_found("folder", folder)

    @functools.cache
    def by_content() -> dict[str | None, Path]:
        """This reads every file, so it is the last resort."""
        return {present_digest(file): file for file in folder.rglob("*")}

    def find(old: Path, digest: str | None) -> Path | None:
        for start in range(1, len(old.parts)):
            namesake = folder.joinpath(*old.parts[start:])
            if namesake.is_file() and digest in (None, present_digest(namesake)):
                return namesake
        return by_content().get(digest) if digest else None

    found = []
    for images in image_sets:
        for i, old in enumerate(images.paths):
            if isinstance(old, Path):
                found.append(find(old, images.known[i] if images.known else None))
                images.paths[i] = found[-1] or old
    if found and not any(found):
        raise ValueError(f"None of the saved images is in {folder}. Edited copies do not count.")
