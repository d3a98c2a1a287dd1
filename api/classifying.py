"""Which of several keywords a clip holds."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from earmark.device.arguments import checked
from earmark.device.assembly import Keywords, loaded
from earmark.device.errors import EarmarkError
from earmark.device.features import SAMPLE_RATE, FrontEnd
from earmark.device.histogram.model import HistogramModel
from earmark.device.histogram.words import WordStage
from earmark.device.keyword import Keyword
from earmark.device.ops import NUMPY
from earmark.device.pipeline import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.device.spotter import Rates
from earmark.listening import audible, run_over
from earmark.spotter import Spotter
from earmark.trainer.audio import Sources, streams, whole, within
from earmark.trainer.decoding import Samples
from earmark.trainer.histogram.labels import hear
from earmark.trainer.takes import word_span

MAX_CLIP_S = 60
Scores = dict[str, tuple[float, bool]]
"""Each keyword's score, and whether it is accepted."""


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


class _ByWordBags:
    """The published classifier of isolated words: the word SVMs judge the whole word's histogram, by majority."""

    def __init__(self, keywords: list[Keyword]) -> None:
        self._keywords = keywords
        self._stages = [WordStage(NUMPY, keyword.classifier) for keyword in keywords if keyword.classifier]
        self._models = {one.model for one in keywords if isinstance(one.model, HistogramModel)}

    def __call__(self, samples: Samples) -> Scores:
        if not (span := word_span(FrontEnd(), samples)):
            return {}
        words, scores = {model.id: hear(model, samples).between(*span) for model in self._models}, Scores()
        for keyword, stage in zip(self._keywords, self._stages, strict=True):
            median = float(np.median(stage.of_word(words[keyword.model.id], keyword.model.components)))
            scores[keyword.name] = max(scores.get(keyword.name, (-math.inf, False)), (median, median > 0))
        return scores


def _whole(label: str, pieces: Iterable[Samples]) -> Samples:
    complaint = f"{label}: is longer than {MAX_CLIP_S} s, so is no single word; use `earmark detect`"
    return whole(within(audible(pieces), MAX_CLIP_S, complaint))


class Chooser:
    def __init__(self, keywords: Keywords, rates: Rates | None = None, backend: str | None = None) -> None:
        given = loaded(keywords)
        if other := next((one for one in given if one.method != given[0].method), None):
            raise EarmarkError(f"{given[0].name} and {other.name} were enrolled by different methods; use one for all")
        self._score: _ByWordBags | _BySpotter
        if not (given and given[0].classifier):
            self._score = _BySpotter(given, DEFAULT_FALSE_ALARMS_PER_HOUR if rates is None else rates, backend)
        elif rates is None:
            self._score = _ByWordBags(given)
        else:
            raise EarmarkError(f"{given[0].name}: histogram keywords classify by majority, with no dial; leave it out")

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
