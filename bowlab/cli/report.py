"""Write one web page about a folder of pictures: its words, and a classifier if it has classes."""

import argparse
from pathlib import Path

import bowlab

_FLAT_THRESHOLD = 0.3  # Without classes there is no peak to find. The page's slider moves it.
_FLAT_PATCHES = 60_000  # In all. The time to cluster them grows with their square.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="pictures, or a folder of them for each class")
    parser.add_argument(
        "--labels", type=Path, help="a CSV or Excel sheet of file, label and perhaps group"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("report.html"), help="default: report.html"
    )
    parser.add_argument(
        "--slider",
        action="store_true",
        help="classify by CPM's words, which have a threshold to move but usually score lower",
    )


def run(options: argparse.Namespace) -> None:
    from bowlab.plots.page import page_path

    out = page_path(options.out)  # A wrong name is refused before the long work.
    images = bowlab.load_folder(options.folder, labels=options.labels, skip_unreadable=True)
    if len(images.classes) < 2:
        extractor = bowlab.HessianLaplace(max_keypoints=min(130, _FLAT_PATCHES // len(images) + 1))
        bowlab.save_atlas(bowlab.CPMWords(_FLAT_THRESHOLD).fit(extractor.extract(images)), out)
    else:
        train, validation = images.split()
        settings = (bowlab.HessianLaplace(), bowlab.CPMWords()) if options.slider else ()
        model = bowlab.BagOfWordsClassifier(*settings).fit(train)
        bowlab.save_atlas(model, out, validation=validation)
    print(f"Wrote {out}, {out.stat().st_size / 1e6:.1f} MB.")
    print("It holds crops and small copies of your pictures, and their names. Share it with care.")
