"""Caltech-101, by Fei-Fei Li, Marco Andreetto, Marc'Aurelio Ranzato and Pietro Perona."""

from collections.abc import Iterable
from pathlib import Path

from bowlab.datasets.download import Archive, fetch_archive, require_data
from bowlab.datasets.folder import load_folder
from bowlab.datasets.image_set import ImageSet

CALTECH101 = Archive(
    url="https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip",
    sha256="331234750fc7f77520e50d9565e8b6907b03565e30320da1401130db08c61f91",
    last="101_ObjectCategories",
    inner_tar="caltech-101/101_ObjectCategories.tar.gz",
)
PAPER_CLASSES = (
    "brain",
    "butterfly",
    "ewer",
    "grand_piano",
    "helicopter",
    "kangaroo",
    "menorah",
    "starfish",
    "sunflower",
    "trilobite",
)


def load_caltech101(classes: Iterable[str] | str = PAPER_CLASSES) -> ImageSet:
    """List Caltech-101 from disk: the CPM paper's ten classes, those you name, or "all"."""
    root = require_data(CALTECH101.last, "caltech101")
    if isinstance(classes, str) and classes == "all":
        images = load_folder(root)
        images = images[images.labels != "BACKGROUND_Google"]
    else:
        images = load_folder(root, classes=classes)
    images.name = "Caltech-101"
    return images


def fetch_caltech101() -> Path:
    """Download Caltech-101 (137 MB), unless it is on disk, and return its folder."""
    return fetch_archive(CALTECH101)
