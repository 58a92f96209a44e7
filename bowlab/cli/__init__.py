"""The command line. Each command is a module with `add_arguments(parser)` and `run(options)`."""

import argparse
import sys
from collections.abc import Sequence

import bowlab
from bowlab.cli import fetch, lab, report, reproduce

_COMMANDS = {"lab": lab, "fetch": fetch, "report": report, "reproduce": reproduce}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A fault in the user's files or settings ends it with a message."""
    parser = argparse.ArgumentParser("bowlab", description=bowlab.__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in _COMMANDS.items():
        about = command.__doc__
        command.add_arguments(commands.add_parser(name, help=about, description=about))
    options, others = parser.parse_known_args(arguments)
    if others and options.command != "lab":
        parser.error(f"unrecognised arguments: {' '.join(others)}")
    options.others = others
    try:
        _COMMANDS[options.command].run(options)
    except (OSError, ValueError) as error:
        sys.exit(f"bowlab: {error}")
