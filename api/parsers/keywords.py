"""The commands that make keywords and bases."""

import argparse
from typing import Any

from earmark.parsers.common import BASE_HELP, DEVICE_HELP, NewCommand, positive

_METHOD: dict[str, Any] = {
    "choices": ["aligned", "histogram"],
    "help": "aligned (the default), or the published histogram spotter, which needs no pre-trained network",
}
_SENTENCES_HELP = "histogram: sentences that hold the keyword, one a file (default: the takes set into other speech)"


def add_commands(command: NewCommand) -> None:
    command("demo", "enrol a word and find it, using bundled audio")

    add = command("record", "record takes from the microphone, enrol them, and try the keyword").add_argument
    add("name", metavar="NAME", help="what detections will be called")
    add("--output", metavar="F.kws", help="default: named after NAME. The takes are kept in the folder F")
    add("--takes", type=positive, default=5, metavar="N", help="how many to record (default 5)")
    add("--person", metavar="WHO", help="keep them in this subfolder, as one of up to four voices")
    add("--device", metavar="MIC", help=DEVICE_HELP)
    add("--base", metavar="BASE", help=BASE_HELP)

    add = command("enroll", "learn a keyword from about five recordings").add_argument
    add("name", nargs="?", metavar="NAME", help="what detections will be called")
    add("takes", nargs="*", metavar="TAKES", help="untrimmed files or folders (default: those kept in the folder F)")
    add("--set", metavar="DIR", help="in place of NAME and TAKES: a folder a keyword, each learnt against the others")
    add("--output", metavar="F.kws", help="default: named after NAME. With --set a folder, by default DIR")
    add("--negatives", nargs="+", action="extend", default=[], metavar="AUDIO", help="audio that must not trigger it")
    add("--base", metavar="BASE", help=BASE_HELP)
    add("--in-sentences", action=argparse.BooleanOptionalAction, help="learn it for being said amid other words")
    add("--method", **_METHOD)
    add("--positive-sentences", nargs="+", action="extend", default=[], metavar="AUDIO", help=_SENTENCES_HELP)
    add("--parts", type=positive, metavar="N", help="histogram: this many ordered histograms a word (default 1)")
    add("--kernel", choices=["chi-square", "linear", "rbf"], help="histogram: the word SVMs' (default chi-square)")

    add = command("calibrate", "refit a keyword's dial to your own room and language").add_argument
    add("keyword", metavar="F.kws")
    add("audio", nargs="*", metavar="AUDIO", help="files or folders that do not hold the keyword")
    add("--mic", type=float, metavar="MINUTES", help="listen to the microphone for this long")
    add("--device", metavar="MIC", help=DEVICE_HELP)
    add("--keep", action="store_true", help="keep the audio in the keyword's folder, for enrolling again")
    add("--reset", action="store_true", help="go back to the base's calibration")

    add = command("info", "show what is in keywords, and which are easily confused").add_argument
    add("keywords", nargs="+", metavar="F.kws")
    add("--json", action="store_true", help="print one JSON object")

    add = command("train-base", "make a base model from unlabelled speech").add_argument
    add("audio", nargs="+", metavar="AUDIO", help="files or folders: at least five minutes, better hours")
    add("--output", required=True, metavar="BASE")
    add("--method", **_METHOD)
    add("--noise", nargs="+", action="extend", default=[], metavar="AUDIO", help="noise to mix into the speech")
    add("--encoder", metavar="BASE", help="keep this base's encoder, or `bundled`, and refit the rest without torch")
    add("--minutes", type=float, help="the encoder's training time, over all resumed runs (default 60)")
    add("--steps", type=positive, metavar="N", help="train for this many steps in all, which can be repeated exactly")
    add("--start-from", metavar="BASE", help="train on from this base's encoder, or `bundled`")
    add("--checkpoint", metavar="DIR", help="where work is kept and resumed from (default: BASE.checkpoint)")
    add("--teacher", metavar="MODEL", help="a Whisper model's name or folder (default: openai/whisper-small)")
