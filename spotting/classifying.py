"""Which of several keywords a clip holds."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from earmark.audio.decoding import Samples
from earmark.audio.sources import Sources, streams, whole, within
from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import Keywords, loaded
from earmark.device.host.stream import Rates
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.spotting.listening import audible, run_over
from earmark.spotting.spotter import Spotter
from earmark.trainer.methods import Scores, training_of

MAX_CLIP_S = 60


class Choice(NamedTuple):
    clip: str
    keyword: str | None
    """The best of those that were accepted."""
    closest: str | None
    """The best of all, for a clip that is known to hold one of them."""
    scores: dict[str, float]
    """Best first. A keyword that made no proposal is left out."""


class _BySpotter:
    def __init__(self, keywords: list[Keyword], rates: Rates, backend: str | None) -> None:
        names = [keyword.name for keyword in keywords]
        self._spotter = Spotter(
            keywords, false_alarms_per_hour=rates, candidates=True, white_list=names, backend=backend
        )

    def __call__(self, samples: Samples) -> Scores:
        scores: Scores = {}
        for found in run_over(self._spotter, [samples]):
            best, accepted = scores.get(found.keyword, (-math.inf, False))
            scores[found.keyword] = max(best, found.score), accepted or found.accepted
        return scores


def _whole(label: str, pieces: Iterable[Samples]) -> Samples:
    complaint = f"{label}: is longer than {MAX_CLIP_S} s, so is no single word; use `earmark detect`"
    return whole(within(audible(pieces), MAX_CLIP_S, complaint))


class Chooser:
    def __init__(self, keywords: Keywords, rates: Rates | None = None, backend: str | None = None) -> None:
        given = loaded(keywords)
        if other := next((one for one in given if one.method != given[0].method), None):
            raise EarmarkError(f"{given[0].name} and {other.name} were enrolled by different methods; use one for all")
        own = training_of(given[0].method).word_judge(given) if given else None
        if own and rates is not None:
            raise EarmarkError(f"{given[0].name}: {given[0].method} keywords classify with no dial; leave it out")
        self._score = own or _BySpotter(given, DEFAULT_FALSE_ALARMS_PER_HOUR if rates is None else rates, backend)

    def choices(self, clips: Sources, sample_rate: int = SAMPLE_RATE) -> Iterator[Choice]:
        for label, pieces in streams(clips, sample_rate, "clip"):
            ranked = sorted(self._score(_whole(label, pieces)).items(), key=lambda item: -item[1][0])
            accepted = next((name for name, (_, passes) in ranked if passes), None)
            yield Choice(
                label, accepted, ranked[0][0] if ranked else None, {name: score for name, (score, _) in ranked}
            )


@checked
def classify(
    keywords: Keywords,
    clips: Sources,
    *,
    false_alarms_per_hour: Rates | None = None,
    sample_rate: int = SAMPLE_RATE,
    backend: str | None = None,
) -> list[Choice]:
    """A choice for each clip: files, folders, or arrays at `sample_rate`."""
    return list(Chooser(keywords, false_alarms_per_hour, backend).choices(clips, sample_rate))
