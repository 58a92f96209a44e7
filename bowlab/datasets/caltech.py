"""Caltech-101, by Fei-Fei Li, Marco Andreetto, Marc'Aurelio Ranzato and Pietro Perona."""

from collections.abc import Iterable
from pathlib import Path

from bowlab.datasets.download import Archive, fetch_archive, require_data
from bowlab.datasets.folder import load_folder
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.splitting import turns

CALTECH101 = Archive(
    url="https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip",
    sha256="331234750fc7f77520e50d9565e8b6907b03565e30320da1401130db08c61f91",
    last="101_ObjectCategories",
    inner_tar="caltech-101/101_ObjectCategories.tar.gz",
    mirror="https://data.caltech.edu/api/records/mzrjq-6wc02/files/caltech-101.zip/content",
)
# Nine problems with no class in two. F, G and H are for developing, and the rest for scoring.
_PROBLEMS = {
    "paper": "brain butterfly ewer grand_piano helicopter "
    "kangaroo menorah starfish sunflower trilobite",
    "A": "emu euphonium flamingo_head headphone lobster "
    "mayfly platypus schooner stegosaurus wild_cat",
    "B": "airplanes bass bonsai brontosaurus ceiling_fan cup dalmatian dragonfly metronome rhino",
    "C": "camera chair dollar_bill Faces Leopards Motorbikes octopus okapi tick wheelchair",
    "D": "car_side crab crocodile electric_guitar hawksbill "
    "mandolin minaret saxophone scissors watch",
    "E": "anchor barrel binocular cellphone gramophone "
    "inline_skate joshua_tree nautilus snoopy yin_yang",
    "F": "accordion dolphin elephant ferry lamp lotus rooster soccer_ball stop_sign windsor_chair",
    "G": "beaver cannon cougar_body cougar_face crocodile_head "
    "flamingo garfield hedgehog pagoda stapler",
    "H": "ant gerenuk panda pigeon pizza pyramid sea_horse strawberry water_lilly wrench",
}
PAPER_CLASSES = tuple(_PROBLEMS["paper"].split())
_IMAGES_PER_CLASS = 60


def load_caltech101(classes: Iterable[str] | str = PAPER_CLASSES) -> ImageSet:
    """List Caltech-101 from disk. `fetch_caltech101` puts it there.

    Parameters
    ----------
    classes : names, or "all"
        By default the CPM paper's ten.

    Returns
    -------
    ImageSet

    Examples
    --------
    >>> train, test = load_caltech101(["ewer", "lotus"]).split(15)  # doctest: +SKIP
    """
    root = require_data(CALTECH101.last, "caltech101")
    if isinstance(classes, str) and classes == "all":
        images = load_folder(root)
        images = images[images.labels != "BACKGROUND_Google"]
    else:
        images = load_folder(root, classes=classes)
    images.name = "Caltech-101"
    return images


def load_caltech_problems() -> dict[str, ImageSet]:
    """Nine problems of ten Caltech-101 classes each, with no class in two.

    Returns
    -------
    dict of ImageSet
        "paper" has every image of the CPM paper's classes. "A" to "H" have each class's first 60
        by name. bowlab's defaults were chosen on F, G and H.

    Examples
    --------
    >>> table = bowlab.compare([model], load_caltech_problems(), splits=1)  # doctest: +SKIP
    """
    problems = {}
    for name, classes in _PROBLEMS.items():
        images = load_caltech101(classes.split())
        if name != "paper":
            images = images[turns(images.labels) < _IMAGES_PER_CLASS]
            images.name += f", problem {name}"
        problems[name] = images
    return problems


def fetch_caltech101() -> Path:
    """Download and check Caltech-101 (137 MB), unless it is on disk.

    Returns
    -------
    Path
        Its folder.

    Examples
    --------
    >>> fetch_caltech101().name  # doctest: +SKIP
    '101_ObjectCategories'
    """
    return fetch_archive(CALTECH101)
