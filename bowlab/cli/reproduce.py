"""Run the experiments, or resume them."""

import itertools
from argparse import ArgumentParser, Namespace
from pathlib import Path

import bowlab

_PARTS = ("cpm", "vwa", "beyond")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--out", type=Path, default=Path("results"), help="default: results")
    parser.add_argument("--splits", type=int, default=5, help="of Caltech-101; default: 5")


def run(options: Namespace) -> None:
    from bowlab.datasets.voc import load_voc_protocol
    from bowlab.plots import report

    # Everything is listed first, so that missing data is named before any long work.
    studies, splits = [], options.splits
    if "cpm" in options.only:
        studies.append(report.cpm_sections(bowlab.load_caltech101(), splits))
    if "vwa" in options.only:
        studies.append(report.vwa_sections(*load_voc_protocol()))
    if "beyond" in options.only:
        studies.append(
            report.beyond_sections(bowlab.load_caltech101(), *load_voc_protocol(), splits)
        )
    print(report.write_report(itertools.chain(*studies), options.out / "results.md"))
