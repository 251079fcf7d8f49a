"""Command-line options that the long-running commands share."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError


def add_address(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1; 0.0.0.0 lets other devices connect")


def add_supervised(parser: ArgumentParser) -> None:
    parser.add_argument("--supervised", action="store_true", help=SUPPRESS)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)
