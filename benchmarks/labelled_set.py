"""A folder of enrolment takes and labelled streams, and the figures that detections on it give.

`manifest.json` has `streams`, each a list of (start, stop, word) for NAME.wav, and `enrolments`, each with a
folder `name`, a `word` and `tests` that map a condition to a stream. The stream `background` holds no keyword.
"""

import json
import wave
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import earmark
from earmark.audio.decoding import decode
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array

BACKGROUND = "background"
CHUNK_SAMPLES = 1280
SAME_EVENT_S = 1.5
ALARMS_KEPT = 60
TIME_TOLERANCE_S, DELAY_LIMIT_S = 0.15, 0.5
Figures = dict[str, dict[str, list[float]]]
"""For each figure and condition, its value on each keyword or utterance."""


class Heard(NamedTuple):
    detection: earmark.Detection
    consumed_s: float


class Enrolment(NamedTuple):
    name: str
    word: str
    tests: dict[str, str]


class Events(NamedTuple):
    """What any system reports of one keyword in one stream, whatever its threshold."""

    ends_s: Array
    scores: Array
    accepted: Array

    @classmethod
    def of(cls, heard: list[Heard]) -> Events:
        found = [one.detection for one in heard]
        return cls(*(np.array([getattr(one, field) for one in found]) for field in ("end", "score", "accepted")))

    def strongest(self) -> list[float]:
        """The best scores, of events that are not the same one."""
        scores, found = self.scores.copy(), list[float]()
        while len(found) < ALARMS_KEPT and scores.max(initial=-np.inf) > -np.inf:
            found.append(float(scores.max()))
            scores[abs(self.ends_s - self.ends_s[scores.argmax()]) < SAME_EVENT_S] = -np.inf
        return found


class Scored(NamedTuple):
    """One keyword in one condition. `best` and `fired` are for each clip that says it, and `other_` for the rest."""

    name: str
    word: str
    condition: str
    stream: str
    best: list[float]
    fired: list[int]
    other_best: list[float]
    other_fired: list[int]
    alarm_scores: list[float]
    alarms: int
    hours: float

    def missed(self, alarms: int = 1, other_words: bool = True) -> float:
        """The share, at the threshold that lets through so many false alarms and at most 1% of the other words."""
        threshold = self.alarm_scores[alarms] if alarms < len(self.alarm_scores) else -np.inf
        if other_words:
            threshold = max(threshold, sorted(self.other_best)[-1 - len(self.other_best) // 100])
        return float(np.mean(np.array(self.best) <= threshold))

    def missed_at_default(self) -> float:
        return float(np.mean(np.array(self.fired) == 0))

    def others_accepted(self) -> float:
        return float(np.mean(np.array(self.other_fired) > 0))


def hear(samples: Array, keywords: Sequence[earmark.Keyword], candidates: bool) -> dict[str, list[Heard]]:
    spotter, heard = earmark.Spotter(keywords, candidates=candidates), defaultdict(list)
    for start in range(0, len(samples) + CHUNK_SAMPLES, CHUNK_SAMPLES):
        chunk = samples[start : start + CHUNK_SAMPLES]
        for detection in spotter.process(chunk) if len(chunk) else spotter.flush():
            heard[detection.keyword].append(Heard(detection, (start + len(chunk)) / SAMPLE_RATE))
    return heard


def _timing(heard: Heard, clean: Array, start_s: float, stop_s: float) -> Iterator[tuple[str, float]]:
    """The word lasts from the first to the last 20 ms of the clean clip that is within so many dB of the loudest."""
    clip = clean[int(start_s * SAMPLE_RATE) : int(stop_s * SAMPLE_RATE)]
    level_db = 10 * np.log10((clip[: len(clip) // 320 * 320].reshape(-1, 320) ** 2).mean(1) + 1e-12)
    level_db -= level_db.max()
    # Clips last a second; what follows is the silence set between them.
    quiet_room = np.quantile(level_db[: round(1 / 0.02)], 0.1) < -40
    for within_db in (20, 30):
        first, last = start_s + (np.flatnonzero(level_db > -within_db)[[0, -1]] + [0, 1]) * 0.02
        on_time = 100 * (max(abs(heard.detection.start - first), abs(heard.detection.end - last)) <= TIME_TOLERANCE_S)
        yield f"start and end within 150 ms (word = {within_db} dB), %", on_time
        yield f"event within 500 ms (word = {within_db} dB), %", 100 * (heard.consumed_s - last <= DELAY_LIMIT_S)
        yield f"mean delay (word = {within_db} dB), ms", 1000 * (heard.consumed_s - last)
        if quiet_room:
            yield f"start and end within 150 ms (word = {within_db} dB, clip's own noise below 40 dB), %", on_time


class LabelledSet:
    def __init__(self, folder: Path, every: int = 1) -> None:
        manifest = json.loads((folder / "manifest.json").read_text())
        self.folder, self.spans = folder, manifest["streams"]
        self.enrolments = [Enrolment(**enrolment) for enrolment in manifest["enrolments"][::every]]

    def enrol(self, base: earmark.Base | earmark.HistogramBase, **options: Any) -> dict[str, earmark.Keyword]:
        options |= {"base": base, "method": base.model.method}
        return {one.name: earmark.enroll(one.name, self.folder / one.name, **options) for one in self.enrolments}

    def wav(self, stream: str) -> Path:
        return self.folder / f"{stream}.wav"

    def hours(self, stream: str = BACKGROUND) -> float:
        with wave.open(str(self.wav(stream))) as file:
            return file.getnframes() / file.getframerate() / 3600

    def _tests(self) -> Iterator[tuple[str, str, list[Enrolment]]]:
        """Each condition and stream, and the keywords that it tests."""
        for condition, stream in sorted({test for one in self.enrolments for test in one.tests.items()}):
            yield condition, stream, [one for one in self.enrolments if one.tests.get(condition) == stream]

    def events(self, keywords: dict[str, earmark.Keyword]) -> dict[tuple[str, str], Events]:
        """By stream and keyword, each as if it were alone."""
        found: dict[tuple[str, str], Events] = {}
        for _, stream, users in [*self._tests(), ("", BACKGROUND, self.enrolments)]:
            heard = hear(decode(self.wav(stream)), [keywords[one.name] for one in users], candidates=True)
            found |= {(stream, one.name): Events.of(heard[one.name]) for one in users}
        return found

    def _clips(self, stream: str, word: str, events: Events, saying: bool) -> tuple[list[float], list[int]]:
        """An event belongs to the clip in which it ends."""
        spans = [(start, stop) for start, stop, said in self.spans[stream] if (said == word) == saying]
        clips = [(start <= events.ends_s) & (events.ends_s < stop) for start, stop in spans]
        best = [float(events.scores[clip].max(initial=-np.inf)) for clip in clips]
        return best, [int(events.accepted[clip].sum()) for clip in clips]

    def scored(self, events: dict[tuple[str, str], Events]) -> list[Scored]:
        """Of each keyword that `events` has, in each of its conditions."""
        found = []
        for condition, stream, users in self._tests():
            for name, word, _ in (one for one in users if (stream, one.name) in events):
                own = self._clips(stream, word, events[stream, name], saying=True)
                others = self._clips(stream, word, events[stream, name], saying=False)
                background = events[BACKGROUND, name]
                scores, alarms = background.strongest(), int(background.accepted.sum())
                found.append(Scored(name, word, condition, stream, *own, *others, scores, alarms, self.hours()))
        return found

    def _together(self, stream: str, word: str, heard: list[Heard], clean: Array | None) -> Iterator[tuple[str, float]]:
        for start, stop, _ in (span for span in self.spans[stream] if span[2] == word):
            clip = [one for one in heard if start <= one.detection.end < stop]
            yield "missed at the default, loaded together, %", 100 * (not clip)
            if clip and clean is not None:
                yield from _timing(clip[0], clean, start, stop - 0.1)

    def _in_teams(self, keywords: dict[str, earmark.Keyword], figures: Figures) -> None:
        for condition, stream, users in self._tests():
            samples, quiet = decode(self.wav(stream)), stream.replace("noisy", "quiet")
            clean = decode(self.wav(quiet)) if quiet in self.spans else None
            # Two enrolments of one word would only take detections from each other, so they never share a Spotter.
            teams: dict[int, list[Enrolment]] = defaultdict(list)
            for index, one in enumerate(users):
                teams[sum(earlier.word == one.word for earlier in users[:index])].append(one)
            for team in teams.values():
                together = hear(samples, [keywords[one.name] for one in team], candidates=False)
                for name, word, _ in team:
                    for figure, value in self._together(stream, word, together[name], clean):
                        figures[figure][condition].append(float(value))

    def measure(
        self, keywords: dict[str, earmark.Keyword], events: dict[tuple[str, str], Events] | None = None
    ) -> Figures:
        """Give the keywords' `events` if they are at hand."""
        figures: Figures = defaultdict(lambda: defaultdict(list))
        events = events or self.events(keywords)
        for one in self.scored(events):
            for figure, share in (
                ("missed, %", one.missed()),
                ("missed at the default, %", one.missed_at_default()),
                ("other words accepted, %", one.others_accepted()),
                ("two events for one utterance, %", np.mean(np.array(one.fired) > 1)),
                ("proposed by the first stage, %", np.mean(np.array(one.best) > -np.inf)),
            ):
                figures[figure][one.condition].append(100 * float(share))
        self._in_teams(keywords, figures)
        for background in (events[BACKGROUND, one.name] for one in self.enrolments):
            figures["false alarms per keyword-hour"][BACKGROUND].append(background.accepted.sum() / self.hours())
            figures["proposals per keyword-hour"][BACKGROUND].append(len(background.scores) / self.hours())
        return figures
