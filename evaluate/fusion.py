"""Two systems' hits as one system's. Scores are false-alarm rates by rank, so they are on one scale already."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.host.stream import Detection, Rates, check_false_alarms
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.evaluate.overlaps import TOUCHING_S, Timeline, distinct

EVEN_WEIGHT = 0.5
ABSENT_SCORE = -3.0
"""1,000 false alarms an hour, which is about as many proposals as a system makes: what it passed over ranks below."""


def check_weight(weight: float) -> None:
    if not 0 <= weight <= 1:
        raise EarmarkError(f"{weight} is not a weight; give the first system's share, from 0 to 1")


def by_keyword(hits: Iterable[Detection]) -> defaultdict[str, list[Detection]]:
    found = defaultdict[str, list[Detection]](list)
    for hit in hits:
        found[hit.keyword].append(hit)
    return found


def _seconded(own: list[Detection], others: list[Detection], weight: float) -> Iterator[Detection]:
    """Each hit, with its score drawn towards that of the other system's best hit in the same place."""
    timeline = Timeline(others)
    for hit in own:
        score, votes = max([(ABSENT_SCORE, 0), *((one.score, one.votes) for one in timeline.around(hit, -TOUCHING_S))])
        yield replace(hit, score=weight * max(hit.score, ABSENT_SCORE) + (1 - weight) * score, votes=hit.votes + votes)


@checked
def fuse(
    first: Iterable[Detection],
    second: Iterable[Detection],
    *,
    weight: float = EVEN_WEIGHT,
    false_alarms_per_hour: Rates = DEFAULT_FALSE_ALARMS_PER_HOUR,
) -> list[Detection]:
    """The hits of two Spotters with `candidates=True` in one recording, fused. `weight` is the first one's share."""
    check_weight(weight)
    firsts, seconds, fused = by_keyword(first), by_keyword(second), []
    for name in {*firsts, *seconds}:
        given = false_alarms_per_hour
        rate = given.get(name, DEFAULT_FALSE_ALARMS_PER_HOUR) if isinstance(given, Mapping) else given
        check_false_alarms(rate)
        both = [*_seconded(firsts[name], seconds[name], weight), *_seconded(seconds[name], firsts[name], 1 - weight)]
        fused += [replace(hit, accepted=hit.score >= -math.log10(rate)) for hit in distinct(both)]
    return sorted(fused, key=lambda hit: (hit.start, hit.keyword))
