"""Download a data set."""

from argparse import ArgumentParser, Namespace

import bowlab


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=["caltech101", "voc2007"])


def run(options: Namespace) -> None:
    fetch = getattr(bowlab, f"fetch_{options.name}")
    print(fetch())
