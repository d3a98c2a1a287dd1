"""`earmark classify`."""

import json
import logging
from argparse import Namespace

from earmark.classifying import Chooser
from earmark.device.errors import EarmarkError
from earmark.trainer.audio import audio_files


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
