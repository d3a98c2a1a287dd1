"""The command line: parsing, and turning errors into one line and an exit status."""

import io
import logging
import os
import signal
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from earmark import __version__
from earmark.device.errors import EarmarkError, install_advice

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
COMMANDS = {
    "make": {
        "demo": "enrol a word and find it, using bundled audio",
        "record": "record takes from the microphone, enrol them, and try the keyword",
        "enroll": "learn a keyword from about five recordings",
        "calibrate": "refit a keyword's dial to your own room and language",
        "improve": "learn a keyword again from what it finds in unlabelled audio",
        "info": "show what is in keywords, and which are easily confused",
        "train-base": "make a base model from unlabelled speech",
    },
    "listen": {
        "listen": "find keywords in the microphone or a pipe",
        "detect": "find keywords in audio files",
        "classify": "say which of several keywords each clip holds, or none",
        "serve": "be a Wyoming wake-word server for Home Assistant",
        "devices": "list the microphones",
    },
    "measure": {
        "evaluate": "measure keywords, or saved hits, on labelled audio",
        "profile": "measure memory, CPU and size against a device's budgets",
    },
    "search": {
        "search": "find every place where a word is said, from a spoken example",
        "index": "encode recordings once, to search them quickly",
    },
    "ship": {
        "export": "write graphs or tables for an app or a device",
        "convert": "turn a .kws file into blobs, or blobs into a .kws file",
    },
}
"""By group. Each is the file `GROUP/NAME.py`, with `add_options` and `run`, and only the one that is used is loaded."""
_FIRST_STEPS = """\
Say a word five times; spot it offline, all day:

  earmark record "hey lamp"
  earmark listen --keyword hey-lamp.kws"""


def _parser(name: str, description: str, **texts: Any) -> ArgumentParser:
    # Left to find the width itself, argparse loads three compression libraries, which a listener would keep all day.
    columns = os.get_terminal_size(1).columns if os.isatty(1) else 0
    formatter = partial(RawDescriptionHelpFormatter, width=columns or 80)
    return ArgumentParser(name, description=description, formatter_class=formatter, color=bool(columns), **texts)


def _chosen(argv: Sequence[str]) -> tuple[str, str]:
    """The group and the command that the first argument names."""
    groups = {name: group for group, commands in COMMANDS.items() for name in commands}
    lists = (
        "".join([f"{group}:", *(f"\n  {name:12}{summary}" for name, summary in commands.items())])
        for group, commands in COMMANDS.items()
    )
    parser = _parser("earmark", "\n\n".join([_FIRST_STEPS, *lists]), usage="earmark COMMAND ...", suggest_on_error=True)
    parser.add_argument("command", choices=groups, metavar="COMMAND", help="`earmark COMMAND --help` gives its options")
    parser.add_argument("--version", action="version", version=f"earmark {__version__}")
    name = parser.parse_args(argv[:1]).command
    return groups[name], name


def parsed(argv: Sequence[str]) -> tuple[ModuleType, Namespace]:
    group, name = _chosen(argv)
    command = import_module(f"earmark.cli.{group}.{name.replace('-', '_')}")
    command.add_options(parser := _parser(f"earmark {name}", COMMANDS[group][name]))
    return command, parser.parse_intermixed_args(argv[1:], Namespace(usage_error=parser.error))


def _ran(argv: Sequence[str]) -> int:
    command, args = parsed(argv)
    from earmark.device.host.channels import only_channel

    with only_channel(getattr(args, "channel", None)):
        return int(command.run(args))


def _reported(name: str, argv: Sequence[str]) -> int:
    if name != "train-base":
        # The products here are too small for threads, which would only spin. This must precede NumPy's import.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="earmark: %(message)s")
    try:
        return _ran(argv)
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
    argv = sys.argv[1:] if argv is None else argv
    name = "".join(argv[:1])
    # Leaving by an exception closes the microphone and removes any half-written file. A listener expects it.
    status = 0 if name in ("listen", "serve") else 128 + signal.SIGTERM
    earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(status))
    try:
        return _reported(name, argv)
    finally:
        signal.signal(signal.SIGTERM, earlier)
