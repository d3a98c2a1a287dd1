"""Which stretches of one recording overlap."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from operator import attrgetter

from earmark.device.encoders.network import FRAME_S
from earmark.device.host.stream import Detection
from earmark.device.stages.decision import OVERLAP_FRAMES
from earmark.evaluate.labels.label_files import Label

TOUCHING_S = OVERLAP_FRAMES * FRAME_S
_START = attrgetter("start")


class Timeline[Stretch: (Detection, Label)]:
    def __init__(self, stretches: Iterable[Stretch] = ()) -> None:
        self.stretches: list[Stretch] = sorted(stretches, key=_START)
        self._longest_s = max((one.end - one.start for one in self.stretches), default=0.0)

    def add(self, stretch: Stretch) -> None:
        insort(self.stretches, stretch, key=_START)
        self._longest_s = max(self._longest_s, stretch.end - stretch.start)

    def around(self, hit: Detection, margin_s: float) -> list[Stretch]:
        """Those that come within `margin_s` of the hit. Below zero, they must reach that far into it."""
        start, end = hit.start - margin_s, hit.end + margin_s
        first = bisect_left(self.stretches, start - self._longest_s, key=_START)
        return [
            one for one in self.stretches[first : bisect_right(self.stretches, end, key=_START)] if one.end >= start
        ]


def best_first(hits: Iterable[Detection]) -> list[Detection]:
    return sorted(hits, key=lambda hit: -hit.score)


def distinct(hits: Iterable[Detection]) -> list[Detection]:
    """One keyword's hits in order of time, less each that overlaps a better one: the Spotter fires once for both."""
    kept = Timeline[Detection]()
    for hit in best_first(hits):
        if not kept.around(hit, -TOUCHING_S):
            kept.add(hit)
    return kept.stretches
