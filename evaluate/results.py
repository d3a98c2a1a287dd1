"""What an evaluation found, as values and as JSON."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earmark.evaluate import metrics
from earmark.evaluate.figures import NAMES, Figure, figures
from earmark.evaluate.playback import Playback
from earmark.evaluate.tally import Mistake, Tally, Trials, pooled, strongest_of, weakest_of


class Measures(NamedTuple):
    """Of one keyword, or of all."""

    figures: dict[str, Figure]
    trials: Trials

    @property
    def tradeoff(self) -> metrics.Tradeoff | None:
        """Only its corners."""
        if not (len(self.trials.scores) and self.trials.hours):
            return None
        curve = metrics.tradeoff(*self.trials.hits, self.trials.hours)
        falls = np.diff(curve.misses) < 0
        corners = np.append(falls, True) | np.append(True, falls)
        return metrics.Tradeoff(*(column[corners] for column in curve))

    @property
    def roc(self) -> tuple[metrics.Floats, metrics.Floats] | None:
        return metrics.roc(*self.trials.roc_trials) if "auc" in self.figures else None


class Result(NamedTuple):
    """One system in one condition."""

    system: str | None
    """Where keywords share a name: "first", "second" or "fused"."""
    snr_db: float | None
    keywords: dict[str, Measures]
    overall: Measures
    worst_misses: list[Mistake]
    worst_false_hits: list[Mistake]


def result_of(
    system: str | None, snr_db: float | None, tallies: Sequence[Tally], seconds: float, resamples: int
) -> Result:
    trials = [tally.trials for tally in tallies]
    *each, overall = map(Measures, figures(trials, seconds, resamples), [*trials, pooled(trials)])
    return Result(
        system,
        snr_db,
        {tally.keyword: measures for tally, measures in zip(tallies, each, strict=True)},
        overall,
        weakest_of(miss for tally in tallies for miss in tally.worst_misses),
        strongest_of(hit for tally in tallies for hit in tally.worst_false_hits),
    )


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _measures_data(measures: Measures) -> dict[str, Any]:
    trials, curve, roc = measures.trials, measures.tradeoff, measures.roc
    return {
        "occurrences": len(trials.scores),
        "missed": int(np.sum(~trials.detected)),
        "false_alarms": trials.false_alarms,
        "hours": trials.hours,
        **{name: measures.figures[name]._asdict() if name in measures.figures else None for name in NAMES},
        "tradeoff": curve and {name: list(map(_finite, own.tolist())) for name, own in curve._asdict().items()},
        "roc": roc and {"false_accepts": roc[0].tolist(), "true_accepts": roc[1].tolist()},
    }


def _result_data(result: Result) -> dict[str, Any]:
    def listed(mistakes: list[Mistake]) -> list[dict[str, Any]]:
        return [one._asdict() | {"file": str(one.file), "score": _finite(one.score)} for one in mistakes]

    return result._asdict() | {
        "keywords": {name: _measures_data(measures) for name, measures in result.keywords.items()},
        "overall": _measures_data(result.overall),
        "worst_misses": listed(result.worst_misses),
        "worst_false_hits": listed(result.worst_false_hits),
    }


@dataclass(frozen=True)
class Evaluation:
    results: list[Result]
    """The clean audio's first."""
    recordings: Mapping[Path, Playback] = field(repr=False)
    other_labels: dict[str, int]
    """How often each label that names no keyword was used."""
    skipped: list[str]
    """Why each recording that is in no figure was left out."""

    @property
    def hours(self) -> float:
        return sum(recording.seconds for recording in self.recordings.values()) / 3600

    def to_json(self) -> str:
        audio = {"recordings": len(self.recordings), "hours": self.hours, "skipped": self.skipped}
        results = {"other_labels": self.other_labels, "results": [_result_data(one) for one in self.results]}
        return json.dumps(audio | results, allow_nan=False)
