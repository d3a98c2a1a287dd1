"""Earmark beside the pre-trained peers, on a labelled set of a word that they come with."""

import argparse
import logging
from collections import defaultdict
from pathlib import Path

import numpy as np

import earmark
from benchmarks.labelled_set import LabelledSet, Scored
from benchmarks.peers.host import PEERS, WORK, Installed

PRE_TRAINED = [name for name, peer in PEERS.items() if peer.words]


def report(system: str, results: list[Scored]) -> None:
    conditions = defaultdict(list)
    for one in results:
        conditions[one.condition].append((one.missed(), one.missed_at_default()))
    print(f"{system}: {np.mean([one.alarms / one.hours for one in results]):.2f} false alarms an hour by default")
    for condition, shares in conditions.items():
        at_one, at_default = 100 * np.mean(shares, 0)
        print(f"  {condition}: missed {at_one:.1f}% at one false alarm, {at_default:.1f}% by default", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("--peers", nargs="*", choices=PRE_TRAINED, default=PRE_TRAINED)
    parser.add_argument("--base", type=Path)
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    streams = LabelledSet(args.set)
    report("Earmark", streams.scored(streams.events(streams.enrol(earmark.Base.given(args.base)))))
    for name in args.peers:
        for setting, results in Installed(name, WORK).scored(streams).items():
            report(f"{name} {setting}".strip(), results)


if __name__ == "__main__":
    main()
