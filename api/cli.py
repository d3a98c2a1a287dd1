"""The command line: parsing, and turning errors into one line and an exit status."""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module

from earmark import __version__
from earmark.device.errors import EarmarkError, install_advice
from earmark.parsers import evaluation, improving, keywords, listening, searching, shipping
from earmark.parsers.common import positive

_EXTRA_WITH = {
    "onnxruntime": "export",
    "wyoming": "pi",
    "zeroconf": "pi",
    "matplotlib": "all",
    "sklearn": "all",
    "scipy": "all",
    "pyroomacoustics": "all",
    "skl2onnx": "all",
    "dask": "all",
    "distributed": "all",
    "transformers": "train",
    "torch": "train",
}
_TAKE_AUDIO = (
    *("record", "enroll", "calibrate", "improve", "train-base", "detect", "classify", "listen", "serve"),
    *("evaluate", "search", "index"),
)
_CHANNEL_HELP = "of audio with several channels, hear only this one, from 1 (default: all, mixed)"
_OPTIONAL_LISTS = {
    "enroll": "takes",
    "calibrate": "audio",
    "export": "keywords",
    "profile": "keywords",
    "evaluate": "labelled",
}
"""argparse gives up on an optional list of files once an option has come between."""


def _parser() -> argparse.ArgumentParser:
    # Left to find the width itself, argparse loads three compression libraries, which a listener would keep all day.
    columns = os.get_terminal_size(1).columns if os.isatty(1) else 0
    formatter = partial(argparse.HelpFormatter, width=columns or 80)
    parser = argparse.ArgumentParser(
        "earmark", description="Say a word five times; spot it offline, all day.", formatter_class=formatter
    )
    parser.add_argument("--version", action="version", version=f"earmark {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, formatter_class=formatter)

    for group in (keywords, listening, shipping, evaluation, searching, improving):
        group.add_commands(command)
    for name in _TAKE_AUDIO:
        commands.choices[name].add_argument("--channel", type=positive, metavar="N", help=_CHANNEL_HELP)
    return parser


def _parsed(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    args, rest = parser.parse_known_args(argv)
    if rest and (args.command not in _OPTIONAL_LISTS or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        setattr(args, name := _OPTIONAL_LISTS[args.command], [*getattr(args, name), *rest])
    if args.command == "enroll" and bool(args.set) == (args.name is not None):
        parser.error("enroll takes either NAME and its TAKES, or --set DIR")
    return args


def _run(args: argparse.Namespace) -> int:
    if args.command != "train-base":
        # The products here are too small for threads, which would only spin. This must precede NumPy's import.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="earmark: %(message)s")
    try:
        from earmark.device.channels import only_channel

        with only_channel(getattr(args, "channel", None)):
            return int(import_module(f"earmark.commands.{args.command.replace('-', '_')}").run(args))
    except EarmarkError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        if (package := str(error.name).partition(".")[0]) not in _EXTRA_WITH:
            raise
        message = f"this needs {package}; {install_advice(_EXTRA_WITH[package])}"
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Otherwise Python reports the pipe again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        message = f"{error.filename or 'input or output'}: {error.strerror}; check the path and the free space"
    logging.getLogger("earmark").error("%s", message)
    return 1


def main(argv: Sequence[str] | None = None) -> int:
    args = _parsed(argv)
    # Leaving by an exception closes the microphone and removes any half-written file. A listener expects it.
    status = 0 if args.command in ("listen", "serve") else 128 + signal.SIGTERM
    earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(status))
    try:
        return _run(args)
    finally:
        signal.signal(signal.SIGTERM, earlier)
