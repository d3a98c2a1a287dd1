"""Setting one keyword's hits against its labels, recording by recording."""

import heapq
import math
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.device.host.stream import Detection
from earmark.evaluate.labels.label_files import Label
from earmark.evaluate.metrics import Floats, Term
from earmark.evaluate.overlaps import Timeline, best_first, distinct

TOLERANCE_S = 0.5
TRIAL_S = 5.0
"""For the ROC, audio without the keyword is cut into trials of about this length. A short clip is one trial."""
WORST = 8
UNHEARD = -math.inf


class Mistake(NamedTuple):
    keyword: str
    file: Path
    start: float
    end: float
    score: float
    """`UNHEARD` for an occurrence that was never proposed."""
    accepted: bool


class Trials(NamedTuple):
    scores: Floats
    """Of each occurrence's hit, or `UNHEARD`."""
    detected: NDArray[np.bool_]
    """Whether each occurrence was detected at the dial."""
    false_scores: Floats
    false_alarms: int
    """At the dial."""
    other_scores: Floats
    """The best in each trial without the keyword, or `UNHEARD`."""
    hours: float
    """In which a false alarm could be told from a detection."""

    @property
    def hits(self) -> Term:
        true_scores = self.scores[self.scores > UNHEARD]
        return Term(*_with_truths(true_scores, self.false_scores), len(self.scores))

    @property
    def accepted(self) -> Term:
        return Term(*_with_truths(np.zeros(self.detected.sum()), np.zeros(self.false_alarms)), len(self.scores))

    @property
    def roc_trials(self) -> tuple[Floats, NDArray[np.bool_]]:
        """Scores and truths, with the unheard tied below all the rest."""
        scores, truths = _with_truths(self.scores, self.other_scores)
        return np.unique(scores, return_inverse=True)[1].astype(float), truths


def _with_truths(true_scores: Floats, false_scores: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    scores = np.concatenate([true_scores, false_scores])
    return scores, np.arange(len(scores)) < len(true_scores)


def pooled(keywords: Sequence[Trials]) -> Trials:
    """As if they were one keyword, so under one threshold."""
    columns = zip(*keywords, strict=True)
    return Trials._make(np.concatenate(own) if isinstance(own[0], np.ndarray) else sum(own) for own in columns)


def _middle(stretch: Detection | Label) -> float:
    return (stretch.start + stretch.end) / 2


def _marks(hit: Detection, label: Label) -> bool:
    """The middle of the shorter lies within the tolerance of the longer. A point label is always the shorter."""
    longer_s = max(hit.end - hit.start, label.end - label.start)
    return abs(_middle(hit) - _middle(label)) <= longer_s / 2 + TOLERANCE_S


def _matched(hits: Iterable[Detection], labels: Sequence[Label]) -> tuple[dict[Label, Detection], list[Detection]]:
    """Each label's hit, and the false hits. The best hit chooses first, and takes the nearest label that is free."""
    ranked, timeline = best_first(hits), Timeline(labels)
    if labels and not labels[0].is_timed:
        # Nothing says how often the word is said here, so further hits are neither true nor false.
        return dict(zip(labels, ranked, strict=False)), []
    found: dict[Label, Detection] = {}
    false = []
    for hit in ranked:
        if free := [label for label in timeline.around(hit, TOLERANCE_S) if label not in found and _marks(hit, label)]:
            found[min((abs(_middle(hit) - _middle(label)), label) for label in free)[1]] = hit
        else:
            false.append(hit)
    return found, false


def _other_scores(false: Iterable[Detection], labels: Iterable[Label], seconds: float) -> list[float]:
    count = max(round(seconds / TRIAL_S), 1)

    def trial(time_s: float) -> int:
        return min(int(min(time_s / seconds, 1) * count), count - 1)

    best = [UNHEARD] * count
    for hit in false:
        number = trial(_middle(hit))
        best[number] = max(best[number], hit.score)
    spoken = {number for label in labels for number in range(trial(label.start), trial(label.end) + 1)}
    return [score for number, score in enumerate(best) if number not in spoken]


class Tally:
    """It keeps a number for each hit, and the places of only the worst mistakes."""

    def __init__(self, keyword: str) -> None:
        self.keyword, self._false_alarms, self._seconds = keyword, 0, 0.0
        self._scores, self._false_scores, self._other_scores = array("d"), array("d"), array("d")
        self._detected: list[bool] = []
        self.worst_misses: list[Mistake] = []
        self.worst_false_hits: list[Mistake] = []

    def add(self, file: Path, seconds: float, hits: Sequence[Detection], labels: Sequence[Label]) -> None:
        """One recording, with this keyword's hits and labels."""
        labels = [label for label in labels if label.is_timed] or labels
        found, false = _matched(distinct(hits), labels)
        # The dial is judged by what was accepted, which need not be an utterance's best proposal.
        detected, false_alarms = _matched(distinct(hit for hit in hits if hit.accepted), labels)
        scores = [found[label].score if label in found else UNHEARD for label in labels]
        self._scores.extend(scores)
        self._detected += [label in detected for label in labels]
        self._false_scores.extend(hit.score for hit in false)
        self._false_alarms += len(false_alarms)
        self._other_scores.extend(_other_scores(false, labels, seconds))
        self._seconds += seconds * all(label.is_timed for label in labels)
        misses = (
            Mistake(self.keyword, file, label.start, min(label.end, seconds), score, False)
            for label, score in zip(labels, scores, strict=True)
            if label not in detected
        )
        fired = Timeline(false_alarms)
        strongest = (
            Mistake(self.keyword, file, hit.start, hit.end, hit.score, bool(fired.around(hit, 0)))
            for hit in false[:WORST]
        )
        self.worst_misses = weakest_of([*self.worst_misses, *misses])
        self.worst_false_hits = strongest_of([*self.worst_false_hits, *strongest])

    @property
    def trials(self) -> Trials:
        scores, false, other = (np.array(own) for own in (self._scores, self._false_scores, self._other_scores))
        return Trials(scores, np.array(self._detected, bool), false, self._false_alarms, other, self._seconds / 3600)


def weakest_of(mistakes: Iterable[Mistake]) -> list[Mistake]:
    return heapq.nsmallest(WORST, mistakes, key=lambda mistake: mistake.score)


def strongest_of(mistakes: Iterable[Mistake]) -> list[Mistake]:
    return heapq.nlargest(WORST, mistakes, key=lambda mistake: mistake.score)
