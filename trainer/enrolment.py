"""`enroll`: reading the user's audio, learning from it, and saying what was wrong with it."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earmark.device.encoder import FRAME_S
from earmark.device.errors import EarmarkError
from earmark.device.features import SAMPLE_RATE
from earmark.device.files import StrPath
from earmark.device.keyword import METHODS, Keyword, Take, check_name
from earmark.device.model import Network
from earmark.device.ops import NUMPY
from earmark.trainer.audio import Sources, each_source
from earmark.trainer.base import Base
from earmark.trainer.family import sharing_false_alarms
from earmark.trainer.histogram.base import HistogramBase
from earmark.trainer.keyword_folder import Material, Voices, gather
from earmark.trainer.learning import Learnt, learn, take_scores
from earmark.trainer.negatives import Negative, encode_negatives, index_at, joined
from earmark.trainer.reel import Reel
from earmark.trainer.room import calibrate
from earmark.trainer.takes import Recording, read_takes
from earmark.trainer.words import words_in

CONSISTENT = 0.5
SHORT_WORD_S = 0.4
MAX_SET = 100
STILL_HEARD, OWN_TAKE_SCORE = 0.1, 1.5
"""A rival has made the keyword deaf if its expected false alarms pass the first, or a take scores below the second."""
AnyBase = Base | HistogramBase | StrPath | None

_log = logging.getLogger("earmark")


class _Entry(NamedTuple):
    """A keyword whose takes have been read and checked."""

    name: str
    material: Material
    voices: list[list[Recording]]


def _advise(keyword: Keyword) -> None:
    used = [take for take in keyword.takes if take.used]
    for take in keyword.takes:
        if not take.used:
            _log.warning(
                "%s: left out, as it does not sound like the other takes (consistency %.2f); record it again",
                *(take.source, take.consistency),
            )
    for template in range(len(keyword.templates)):
        own = [take for take in used if take.template == template]
        if (consistency := np.mean([take.consistency for take in own])) < CONSISTENT:
            _log.warning(
                "%s and the rest: the takes differ a lot (consistency %.2f); check that each holds the keyword alone",
                *(own[0].source, consistency),
            )
    if (duration_s := np.median([take.duration_s for take in used])) < SHORT_WORD_S:
        _log.warning(
            "%s: the keyword is short (%.2f s): catching nine in ten noisy copies of these very takes costs about %.1g "
            "false alarms an hour, and new utterances will cost more; three or more syllables work better",
            *(keyword.name, duration_s, keyword.false_alarms_per_hour),
        )


def check_negatives(learnt: Learnt, negatives: Sequence[Negative], count: int) -> None:
    """Refuse any of the first `count` that holds the keyword, and name one that may."""
    maybe, surely = (index_at(negatives, frame) if frame >= 0 else count for frame in learnt.suspect)
    if surely < count:
        raise EarmarkError(
            f"{negatives[surely].label}: holds the keyword, or a sound that cannot be told from it; "
            "cut that out of the negatives"
        )
    if maybe < count:
        _log.warning(
            "%s: is very like the keyword, so learning against it costs some misses; if it is the keyword, remove it",
            negatives[maybe].label,
        )


class _Enroller:
    def __init__(self, base: Base | StrPath | None, sample_rate: int, in_sentences: bool) -> None:
        self._base, self._rate, self._in_sentences = Base.given(base), sample_rate, in_sentences
        self._network = Network(NUMPY, self._base.model)

    def _read(self, name: str, material: Material) -> _Entry:
        return _Entry(
            name, material, [read_takes(self._network.front, own, self._rate) for own in material.voices.values()]
        )

    def _as_negatives(self, entry: _Entry) -> list[Negative]:
        """Its takes, each labelled with its name."""
        clips = ([take.samples for take in voice] for voice in entry.voices)
        encoded = (one for own in clips for one in encode_negatives(self._network, self._base, own, SAMPLE_RATE))
        return [one._replace(label=entry.name) for one in encoded]

    def _voice(self, name: str, takes: Sequence[Recording], own: list[Negative], rivals: list[Negative]) -> Learnt:
        words = words_in(self._network, [take.samples for take in takes], self._in_sentences)
        while True:
            learnt = learn(self._network, self._base, words, np.ones(len(takes), bool), joined(own + rivals))
            if learnt.suspect[0] < 0:
                return learnt
            if (index := index_at(own + rivals, learnt.suspect[0])) < len(own):
                check_negatives(learnt, own + rivals, len(own))
                return learnt
            holder = rivals[index - len(own)].label
            weakest = take_scores(self._network, learnt.template, words)[learnt.used].min()
            if learnt.template.false_alarms_per_hour()[0] < STILL_HEARD and weakest > OWN_TAKE_SCORE:
                _log.warning('"%s" holds "%s" or is very like it; expect some mix-ups', holder, name)
                if own:
                    # Only the best match is a suspect, so the rival may have hidden one among the user's negatives.
                    self._voice(name, takes, own, [])
                return learnt
            _log.warning('"%s" cannot be told from "%s", so it is no negative for it', holder, name)
            rivals = [one for one in rivals if one.label != holder]

    def _keyword(self, entry: _Entry, own: list[Negative], rivals: list[Negative]) -> Keyword:
        voices = [self._voice(entry.name, takes, own, rivals) for takes in entry.voices]
        speech = Reel(self._network, self._base.calibration)
        templates = sharing_false_alarms([learnt.template for learnt in voices], speech)
        keyword = Keyword(entry.name, self._base.model, templates, tuple(take_reports(entry.voices, voices)))
        keyword = replace(
            keyword, negatives=len(entry.material.negatives) + len(rivals), in_sentences=self._in_sentences
        )
        _advise(keyword)
        return keyword

    def keywords(self, materials: Mapping[str, Material]) -> Iterator[Keyword]:
        entries = [self._read(name, material) for name, material in materials.items()]
        takes = [negative for entry in entries if len(entries) > 1 for negative in self._as_negatives(entry)]
        encoded, own = None, []
        for entry in entries:
            # A set's keywords usually share their negatives, which are then encoded once.
            sources = [one if isinstance(one, Path) else id(one) for one in entry.material.negatives]
            if sources != encoded:
                own = encode_negatives(self._network, self._base, entry.material.negatives, self._rate)
            encoded = sources
            yield self._keyword(entry, own, [one for one in takes if one.label != entry.name])


def take_reports(said: Sequence[Sequence[Recording]], voices: Sequence[Learnt]) -> Iterator[Take]:
    for template, (learnt, takes) in enumerate(zip(voices, said, strict=True)):
        measured = zip(
            learnt.word_frames.tolist(), learnt.consistency.tolist(), learnt.used.tolist(), takes, strict=True
        )
        for frames, consistency, used, take in measured:
            yield Take(round(frames * FRAME_S, 2), round(consistency, 3), used, template, take.label)


def _keywords(
    materials: Mapping[str, Material],
    method: str,
    base: AnyBase,
    sample_rate: int,
    in_sentences: bool,
    **histogram_options: Any,
) -> list[Keyword]:
    """Each is learnt against the others' takes."""
    options = {name: value for name, value in histogram_options.items() if value is not None}
    if method == "histogram":
        if in_sentences:
            raise EarmarkError("the histogram method always learns from sentences; leave out --in-sentences")
        # Only this method needs scikit-learn.
        from earmark.trainer.histogram.enrolment import HistogramEnroller

        keywords = HistogramEnroller(HistogramBase.given(base), sample_rate, **options).keywords(materials)
    elif method not in METHODS:
        raise EarmarkError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    elif options or isinstance(base, HistogramBase):
        what = next(iter(options), "that base").replace("_", " ")
        raise EarmarkError(f"only the histogram method takes {what}; give --method histogram, or leave it out")
    else:
        keywords = _Enroller(base, sample_rate, in_sentences).keywords(materials)
    rooms = (material.room for material in materials.values())
    return [
        calibrate(one, room, sample_rate=sample_rate) if room else one
        for one, room in zip(keywords, rooms, strict=True)
    ]


def enroll(
    name: str,
    takes: Voices,
    *,
    negatives: Sources = (),
    room: Sources = (),
    base: AnyBase = None,
    sample_rate: int = SAMPLE_RATE,
    in_sentences: bool = False,
    method: str = METHODS[0],
    positive_sentences: Sources | None = None,
    parts: int | None = None,
    kernel: str | None = None,
) -> Keyword:
    """Learn a keyword from about five untrimmed recordings of it, by each of up to four people.

    Audio is files, folders, or int16 or float arrays at `sample_rate`. docs/python.md has the details.
    """
    check_name(name)
    options = {"positive_sentences": positive_sentences, "parts": parts, "kernel": kernel}
    return _keywords({name: gather(takes, negatives, room)}, method, base, sample_rate, in_sentences, **options)[0]


def enroll_set(
    keywords: Mapping[str, Voices],
    *,
    negatives: Sources = (),
    base: AnyBase = None,
    sample_rate: int = SAMPLE_RATE,
    in_sentences: bool = False,
    method: str = METHODS[0],
    parts: int | None = None,
    kernel: str | None = None,
) -> list[Keyword]:
    """Learn keywords that will listen together, each against the others' takes."""
    if not 1 <= len(keywords) <= MAX_SET:
        raise EarmarkError(f"a set has 1 to {MAX_SET} keywords, not {len(keywords)}; give a folder for each")
    shared = each_source(negatives)
    for name in keywords:
        check_name(name)
    materials = {name: gather(takes, shared, ()) for name, takes in keywords.items()}
    return _keywords(materials, method, base, sample_rate, in_sentences, parts=parts, kernel=kernel)
