"""Arguments that several commands take."""

import argparse
from collections.abc import Callable

NewCommand = Callable[[str, str], argparse.ArgumentParser]
"""Given a name and a summary. `commands/NAME.py` runs it."""
BACKEND_HELP = "tflite, numpy or onnxruntime (default: the profile's, or tflite if it is installed, or numpy)"
BASE_HELP = "a base model from train-base (default: the bundled one)"
DEVICE_HELP = "a number or part of a name from `earmark devices` (default: the system's)"
CLIPS_HELP = "keep the audio of each detection here, up to 100 MB"
PROFILE_HELP = "pi-zero-2, pi-4, pi-5, android, ios, browser, linux-64mb, or your own TOML file"


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _rate(text: str) -> tuple[str | None, float]:
    name, _, rate = text.rpartition("=")
    try:
        return name or None, float(rate)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number, such as 0.5, nor NAME=NUMBER") from None


def add_engine_options(parser: argparse.ArgumentParser) -> None:
    add, dial = parser.add_argument, "higher misses less (default 0.5); repeat it with names for their own rates"
    add("--false-alarms-per-hour", type=_rate, action="append", default=[], metavar="[NAME=]RATE", help=dial)
    add("--backend", metavar="NAME", help=BACKEND_HELP)
    add("--profile", metavar="NAME", help="keep within this device profile, or your own TOML file")


def add_spotter_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--keyword", action="append", required=True, metavar="F.kws", help="or a bundle; repeat it for several")
    add_engine_options(parser)
    add("--white-list", action="append", default=[], metavar="NAME", help="judge more of its proposals, at more CPU")
    add("--json", action="store_true", help="print one JSON object a line")
    add("--candidates", action="store_true", help="print rejected proposals too, and score each keyword alone")
