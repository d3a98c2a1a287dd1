"""Every system's misses and false alarms, by the same rule, with their intervals."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.labelled_set import Scored
from benchmarks.paper.results import table
from benchmarks.peers.host import PEERS
from earmark.evaluate.figures import TAILS, rate_interval, share_interval

Results = dict[str, dict[str, Any]]
"""By the names that `publish.parts` gives."""
EARMARK, SHARED_WORD, RESAMPLES = "Earmark", "alexa", 2000
CONDITIONS = ("own voice, quiet", "own voice, noisy", "other voices, noisy")
SHARED = f'"{SHARED_WORD}" only'
TESTS = (*CONDITIONS, SHARED)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def text(self, decimals: int = 1) -> str:
        return "{:.{n}f} ({:.{n}f}–{:.{n}f})".format(*self, n=decimals)


def resampled_means(values: Sequence[float]) -> Any:
    """The same draws for any values of one length, so that two can be compared in pairs."""
    return np.random.default_rng(0).choice(values, (RESAMPLES, len(values))).mean(1)


def _estimate(values: Sequence[float], exact: tuple[float, float], scale: int = 1) -> Estimate:
    """Keywords differ more than chance would have it, so they are resampled; but few mistakes resample to none."""
    ends = [*np.quantile(resampled_means(values), TAILS), *exact]
    return Estimate(scale * float(np.mean(values)), scale * min(ends), scale * max(ends))


def percent(keywords: Sequence[Scored], share: Callable[[Scored], float] = Scored.missed) -> Estimate:
    """Several enrolments of a word are tested on the same clips, which count once."""
    shares, clips = [*map(share, keywords)], sum({(one.stream, one.word): len(one.best) for one in keywords}.values())
    return _estimate(shares, share_interval(round(float(np.mean(shares)) * clips), clips), 100)


def alarms_an_hour(keywords: Sequence[Scored]) -> Estimate:
    each = {one.name: one for one in keywords}.values()
    exact = rate_interval(sum(one.alarms for one in each), sum(one.hours for one in each))
    return _estimate([one.alarms / one.hours for one in each], exact)


class System(NamedTuple):
    name: str
    setting: str
    keywords: list[Scored]

    @property
    def learns(self) -> bool:
        return self.name == EARMARK or not PEERS[self.name].words

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.name, self.setting]))

    def on(self, test: str) -> list[Scored]:
        """Nothing for a condition, if it has only one of the words."""
        if test == SHARED:
            return [one for one in self.keywords if one.word == SHARED_WORD]
        return [one for one in self.keywords if one.condition == test and self.learns]


def systems(results: Results) -> list[System]:
    """Earmark first, then each setting of each peer."""
    settings = {EARMARK: {"": results["earmark"]["scored"]}} | {name: results[name]["settings"] for name in PEERS}
    return [
        System(name, setting, [Scored(*fields) for fields in keywords])
        for name, own in settings.items()
        for setting, keywords in own.items()
    ]


def _triple(system: System, share: Callable[[Scored], float]) -> str:
    return " / ".join(f"{percent(system.on(condition), share).value:.1f}" for condition in CONDITIONS)


def compared(everyone: Sequence[System]) -> Iterator[str]:
    learners = [system for system in everyone if system.learns]
    yield table(
        ["Missed, %", *(condition.capitalize() for condition in CONDITIONS)],
        ([one.label, *(percent(one.on(condition)).text() for condition in CONDITIONS)] for one in learners),
    )
    yield table(
        ["At its own threshold", "Missed, %", "Other words accepted, %", "False alarms per keyword-hour"],
        (
            [
                one.label,
                *(_triple(one, share) for share in (Scored.missed_at_default, Scored.others_accepted)),
                alarms_an_hour(one.keywords).text(2),
            ]
            for one in learners
        ),
    )
    yield table(
        [SHARED, "Learnt from", "Missed, %", "At its own threshold: missed, %", "And false alarms an hour"],
        (
            [
                one.label,
                "Five takes" if one.learns else "Pre-trained",
                *(percent(one.on(SHARED), share).text() for share in (Scored.missed, Scored.missed_at_default)),
                alarms_an_hour(one.on(SHARED)).text(),
            ]
            for one in everyone
        ),
    )


def _means(result: dict[str, Any], figure: str, decimals: int) -> str:
    conditions = result["figures"][figure]
    ordered = [condition for condition in CONDITIONS if condition in conditions] or conditions
    return " / ".join(f"{np.mean(conditions[condition]):.{decimals}f}" for condition in ordered)


def of_earmark(results: Results) -> Iterator[str]:
    rows = {
        "Missed": ("missed, %", 1),
        "Missed at the default": ("missed at the default, %", 1),
        "The same, loaded with the stream's other keywords": ("missed at the default, loaded together, %", 1),
        "Other words accepted": ("other words accepted, %", 1),
        "Two events for one utterance": ("two events for one utterance, %", 1),
        "False alarms per keyword-hour": ("false alarms per keyword-hour", 2),
        "Proposed by the first stage": ("proposed by the first stage, %", 1),
        "Proposals per keyword-hour": ("proposals per keyword-hour", 0),
    }
    parts = [results[part] for part in ("tuning", "earmark", "graph")]
    yield table(
        [EARMARK, "Tuning set", "Held-out set", "Tuning set, enrolled by `enroll.onnx` at 48 kHz"],
        ([row, *(_means(part, *figure) for part in parts)] for row, figure in rows.items()),
    )
    times = {
        "Start and end within 150 ms, %": "start and end within 150 ms (word = {} dB), %",
        "Event within 500 ms of the word's end, %": "event within 500 ms (word = {} dB), %",
        "Mean delay, ms": "mean delay (word = {} dB), ms",
    }
    yield table(
        ["Times", "Tuning, 20 dB", "Tuning, 30 dB", "Held-out, 20 dB", "Held-out, 30 dB"],
        (
            [row, *(_means(part, figure.format(within_db), 0) for part in parts[:2] for within_db in (20, 30))]
            for row, figure in times.items()
        ),
    )


def curve(keywords: Sequence[Scored], alarms: int) -> Estimate:
    """Misses against the background alone, with each keyword's threshold letting through so many false alarms."""
    return percent(keywords, lambda one: one.missed(alarms, other_words=False))


def wins(everyone: Sequence[System]) -> Iterator[list[str]]:
    """Rows of a measure, the peer that does better on it, its figure, and Earmark's."""
    ours, *peers = everyone
    measures: dict[str, Callable[[Sequence[Scored]], Estimate]] = {
        "Missed": percent,
        "Missed with no false alarm in the background": lambda keywords: curve(keywords, 0),
        "Missed with ten false alarms in the background": lambda keywords: curve(keywords, 10),
    }
    for test in TESTS:
        for peer in (one for one in peers if one.on(test)):
            for name, measure in measures.items():
                theirs, own = measure(peer.on(test)), measure(ours.on(test))
                if theirs.value < own.value:
                    yield [f"{name}, {test}, %", peer.label, theirs.text(), own.text()]
            # Either figure alone is won by accepting everything, or nothing.
            their_pair, own_pair = (
                [percent(keywords, Scored.missed_at_default).value, alarms_an_hour(keywords).value]
                for keywords in (peer.on(test), ours.on(test))
            )
            if their_pair != own_pair and np.less_equal(their_pair, own_pair).all():
                pairs = ("{:.1f}%, {:.1f} an hour".format(*pair) for pair in (their_pair, own_pair))
                yield [f"Misses and false alarms at its own threshold, {test}", peer.label, *pairs]
