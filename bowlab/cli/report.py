"""Write a page about a folder of images."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder")


def run(options: Namespace) -> None:
    raise NotImplementedError
