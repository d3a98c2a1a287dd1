"""`earmark info`."""

import json
import os
from argparse import ArgumentParser, Namespace
from typing import Any

from earmark.cli.printing import described_room, print_takes
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import listed, loaded
from earmark.device.methods.aligned.method import has_frames
from earmark.trainer.aligned.confusion import Confusion, confusions


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("keywords", nargs="+", metavar="F.kws")
    add("--json", action="store_true", help="print one JSON object")


def _facts(path: str, keyword: Keyword) -> dict[str, Any]:
    own = {"method": keyword.method, "members": keyword.members, "false_alarms_per_hour": keyword.false_alarms_per_hour}
    return {"file": path, "bytes": os.path.getsize(path), "base": keyword.model.id, **keyword.header(), **own}


def _print(path: str, keyword: Keyword) -> None:
    print(f'{path}: "{keyword.name}", {os.path.getsize(path) / 1e3:.0f} KB, on base {keyword.model.id}')
    bags, caught, _ = keyword.way.summary(keyword.templates, keyword.in_sentences)
    print(f"  {bags}; negatives: {keyword.negatives}")
    print(f"  The dial is {described_room(keyword.room) if keyword.room else 'fitted to the speech in the base'}.")
    print(
        f"  Expected false alarms: the dial's rate, by default 0.5 an hour. Catching nine in ten "
        f"{caught} needs {keyword.false_alarms_per_hour:.2g}."
    )
    if keyword.takes:
        print_takes(keyword)
    print()


def _print_pairs(pairs: list[Confusion], keywords: list[Keyword]) -> None:
    played = list(filter(has_frames, keywords))
    for said, heard, score in pairs:
        print(f'Saying "{said}" may set off "{heard}" (score {score:.1f}).')
    if pairs:
        print("Loaded together only the better one fires; `enroll --set` teaches them apart.")
    elif len(played) > 1:
        print("No pair is easily confused.")
    for method in dict.fromkeys(keyword.method for keyword in keywords if keyword not in played):
        print(f"{method.capitalize()} keywords could not be compared.")
    if len({keyword.model.id for keyword in played}) > 1:
        print("Keywords on different bases could not be compared.")


def run(args: Namespace) -> int:
    keywords = loaded(paths := [str(path) for path in listed(args.keywords)])
    files, pairs = list(zip(paths, keywords, strict=True)), confusions(keywords)
    if args.json:
        print(json.dumps({"keywords": [_facts(*file) for file in files], "confusions": [p._asdict() for p in pairs]}))
        return 0
    for file in files:
        _print(*file)
    if len(keywords) > 1:
        _print_pairs(pairs, keywords)
    return 0
