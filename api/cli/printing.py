"""How the command line shows detections, takes and progress."""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from earmark.device.formats.keyword import Keyword, Room
from earmark.device.host.stream import Detection, StreamHost

LOG_EVERY_S, REDRAW_EVERY_S = 30, 0.25


def print_detection(spotter: StreamHost, detection: Detection, as_json: bool, file: Path | None = None) -> None:
    if as_json:
        print(json.dumps(asdict(detection) | ({"file": str(file)} if file else {})), flush=True)
        return
    where = f"{f'{file}  ' if file else ''}{detection.start:7.2f} to {detection.end:7.2f} s"
    verdict = (
        f"votes {detection.votes}/{spotter.members[detection.keyword]}{'' if detection.accepted else '  turned down'}"
    )
    print(f"{where}  {detection.keyword}  score {detection.score:.2f}  {verdict}", flush=True)


def print_takes(keyword: Keyword) -> None:
    print("  length  consistency  take")
    for number, take in enumerate(keyword.takes, 1):
        alone = sum(other.template == take.template for other in keyword.takes) == 1
        voice = f", voice {take.template + 1}" * (len(keyword.templates) > 1)
        source = (take.source or f"{number}{voice}") + "  (left out)" * (not take.used)
        print(f"  {take.duration_s:4.2f} s  {'-' if alone else f'{take.consistency:.2f}':>11}  {source}")


def print_enrolled(keyword: Keyword) -> None:
    print_takes(keyword)
    used, voices = [take.consistency for take in keyword.takes if take.used], len(keyword.templates)
    against = f", against {keyword.negatives} negative{'s' * (keyword.negatives > 1)}" * bool(keyword.negatives)
    if not (summary := keyword.way.summary(keyword.templates, keyword.in_sentences)).shows_consistency:
        takes = f"{len(used)} take{'s' * (len(used) > 1)}"
        print(f'Enrolled "{keyword.name}" from {takes}{against}: {summary.bags.rpartition(": ")[2]}.')
    elif len(used) > voices:
        takes, mean = f"{len(used)} takes" + f" by {voices} people" * (voices > 1), sum(used) / len(used)
        print(f'Enrolled "{keyword.name}" from {takes}{against}; consistency {mean:.2f} (0.6 and up is good).')
    else:
        print(f'Enrolled "{keyword.name}" from one take{against}, so its consistency is unknown. Five takes miss less.')
    if keyword.room:
        print(f"The dial is {described_room(keyword.room)}.")


def described_room(room: Room) -> str:
    change = f"{10 ** abs(room.shift):.1f} times {'stricter' if room.shift > 0 else 'laxer'}"
    return f"fitted to {60 * room.hours:.0f} minutes of your own audio: {change} than the base's"


class ProgressLine:
    """One line that redraws itself on a terminal, or a line now and then in a log."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._stage, self._share, self._shown_at = "", 0.0, 0.0

    def __call__(self, stage: str, share: float, detail: str = "") -> None:
        now = time.monotonic()
        due = now - self._shown_at >= (REDRAW_EVERY_S if self._live else LOG_EVERY_S)
        if due or stage != self._stage or share >= 1 > self._share:
            line = f"{stage}: {share:4.0%} {detail}".rstrip()
            ending = "\r" if self._live and share < 1 else "\n"
            print(line.ljust(60) if self._live else line, end=ending, file=sys.stderr, flush=True)
            self._shown_at = now
        self._stage, self._share = stage, share
