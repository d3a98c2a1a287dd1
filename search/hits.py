"""A place where the query is said."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from earmark.device.stages.ops import Array

OVERLAP_SHARE = 0.3
"""Two hits are one if this much of the shorter is in both."""


@dataclass(frozen=True)
class Hit:
    file: str
    start: float
    end: float
    """In seconds."""
    score: float
    """-log10 of how many times an hour speech without the word matches as well."""

    def overlaps(self, other: Hit) -> bool:
        shared = min(self.end, other.end) - max(self.start, other.start)
        return self.file == other.file and shared > OVERLAP_SHARE * min(self.end - self.start, other.end - other.start)


class Found(NamedTuple):
    hit: Hit
    frames: Array | None = None
    """Of the hit, when it is to be fed back as an example."""


def ranked(found: Iterable[Found], top: int | None) -> list[Found]:
    """Best first, less any that overlaps a better one."""
    kept, by_second = list[Found](), defaultdict[tuple[str, int], list[Hit]](list)
    for one in sorted(found, key=lambda one: (-one.hit.score, one.hit.file, one.hit.start)):
        hit = one.hit
        near = [by_second[hit.file, second] for second in range(int(hit.start), int(hit.end) + 1)]
        if len(kept) != top and not any(hit.overlaps(better) for hits in near for better in hits):
            kept.append(one)
            for hits in near:
                hits.append(hit)
    return kept
