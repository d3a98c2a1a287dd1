"""`earmark info`."""

import json
import os
from argparse import Namespace
from typing import Any

from earmark.device.assembly import loaded
from earmark.device.keyword import Keyword
from earmark.printing import described_bags, described_room, print_takes
from earmark.trainer.confusion import Confusion, confusions


def _facts(path: str, keyword: Keyword) -> dict[str, Any]:
    own = {"method": keyword.method, "members": keyword.members, "false_alarms_per_hour": keyword.false_alarms_per_hour}
    return {"file": path, "bytes": os.path.getsize(path), "base": keyword.model.id, **keyword.header(), **own}


def _print(path: str, keyword: Keyword) -> None:
    voices = f"{len(keyword.templates)} voice{'s' * (len(keyword.templates) > 1)}"
    print(f'{path}: "{keyword.name}", {os.path.getsize(path) / 1e3:.0f} KB, on base {keyword.model.id}')
    bags, caught = f"{voices}, {keyword.members} classifiers each", "noisy copies of the takes"
    if keyword.in_sentences:
        bags += ", learnt for sentences"
    if keyword.classifier:
        bags, caught = f"The histogram method: {described_bags(keyword.classifier)}", "of its training sentences"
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
    for said, heard, score in pairs:
        print(f'Saying "{said}" may set off "{heard}" (score {score:.1f}).')
    if pairs:
        print("Loaded together only the better one fires; `enroll --set` teaches them apart.")
    elif sum(not keyword.classifier for keyword in keywords) > 1:
        print("No pair is easily confused.")
    if any(keyword.classifier for keyword in keywords):
        print("Histogram keywords could not be compared.")
    if len({keyword.model.id for keyword in keywords if not keyword.classifier}) > 1:
        print("Keywords on different bases could not be compared.")


def run(args: Namespace) -> int:
    keywords = loaded(args.keywords)
    files, pairs = list(zip(args.keywords, keywords, strict=True)), confusions(keywords)
    if args.json:
        print(json.dumps({"keywords": [_facts(*file) for file in files], "confusions": [p._asdict() for p in pairs]}))
        return 0
    for file in files:
        _print(*file)
    if len(keywords) > 1:
        _print_pairs(pairs, keywords)
    return 0
