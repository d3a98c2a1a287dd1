"""`earmark classify`."""

import json
import logging
from argparse import ArgumentParser, Namespace

from earmark.audio.sources import audio_files
from earmark.cli.options import BACKEND_HELP, add_channel_option
from earmark.device.errors import EarmarkError
from earmark.spotting.classifying import Chooser


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("clips", nargs="+", metavar="CLIP", help="files or folders, one word a file")
    add("--keyword", action="append", required=True, metavar="F.kws", help="repeat it for each")
    add("--false-alarms-per-hour", type=float, metavar="RATE", help="higher says none less often (default 0.5)")
    add("--backend", metavar="NAME", help=BACKEND_HELP)
    add("--json", action="store_true", help="print one JSON object a line")
    add_channel_option(parser)


def run(args: Namespace) -> int:
    chooser, failed = Chooser(args.keyword, args.false_alarms_per_hour, args.backend), False
    for file in [file for path in args.clips for file in audio_files(path)]:
        try:
            (choice,) = chooser.choices(file)
        except EarmarkError as error:
            logging.getLogger("earmark").error("%s", error)
            failed = True
            continue
        if args.json:
            print(json.dumps({"file": choice.clip} | {k: v for k, v in choice._asdict().items() if k != "clip"}))
        elif choice.closest is None:
            print(f"{file}  none")
        else:
            best = choice.keyword or choice.closest
            verdict = f'"{best}"  score {choice.scores[best]:.2f}'
            print(f"{file}  {verdict if choice.keyword else f'none; closest is {verdict}'}", flush=True)
    return int(failed)
