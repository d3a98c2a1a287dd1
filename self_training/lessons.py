"""Learning a keyword again, from its takes and from labelled clips."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from earmark.audio.decoding import Samples
from earmark.device.encoders.network import STRIDE
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.formats.int8 import unit_int8
from earmark.device.formats.keyword import Keyword
from earmark.device.methods.aligned.method import aligned_parts
from earmark.device.methods.aligned.template import AlignedTemplate
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import NUMPY, Array
from earmark.self_training.clips import Judgement, Labelled
from earmark.self_training.matches import best_in_each, best_scores, embedded_together, encode, paths_of
from earmark.trainer.aligned.embedded_audio import EmbeddedAudio
from earmark.trainer.aligned.enroller import AlignedEnroller, check_negatives, take_reports
from earmark.trainer.aligned.family import sharing_false_alarms
from earmark.trainer.aligned.learning import Discoveries, Learnt, learn
from earmark.trainer.aligned.negatives import Negative, encode_negatives, joined, padded
from earmark.trainer.aligned.voice.copies import Copies, Words, draw_batches
from earmark.trainer.aligned.voice.words import PAUSE_HOPS, clip_frames
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.material import Material
from earmark.trainer.takes.reading import Recording

COPIES_EACH, MOST_COPIES = 4, 400
"""Each occurrence is also learnt in other rooms and noise."""
UNLIKE_SCORE = -1.0

_log = logging.getLogger("earmark")


class Voice(NamedTuple):
    takes: list[Recording]
    encoded: list[Array]
    words: Words
    template: AlignedTemplate
    """The one of the given keyword's that hears these takes best."""
    rivals: list[Negative]


class Lesson(NamedTuple):
    """What one voice learns besides its takes."""

    found: Discoveries
    corrections: list[Negative]

    @property
    def is_empty(self) -> bool:
        return not (self.corrections or any(self.found))


class Learner:
    def __init__(self, keyword: Keyword, base: Base | StrPath | None, material: Material, rate: int) -> None:
        model, self.templates = aligned_parts(keyword, "improving")
        base = Base.given(base)
        if model.id != base.model.id:
            raise EarmarkError(
                f"{keyword.name}: was enrolled on another base; give that one with --base, or enrol again"
            )
        if len(material.voices) < len(self.templates):
            raise EarmarkError(
                f"{keyword.name}: has {len(self.templates)} voices, and the takes have {len(material.voices)}; "
                "give everyone's takes, in a subfolder a person"
            )
        self._enroller = enroller = AlignedEnroller(base, rate, keyword.in_sentences)
        self.keyword, self._base, self.network = keyword, base, enroller.network
        self._negatives, rivals = enroller.negatives(material.negatives), enroller.rivals(material)
        self.voices = [self._voice(enroller.takes(own), rivals) for own in material.voices.values()]
        self._negative_count = len(material.negatives) + len(rivals)
        if self._negative_count < keyword.negatives:
            _log.warning(
                "%s: was enrolled against %d negatives, and only %d are at hand; give the rest, or the takes of the "
                "others in its set, with --negatives, or it will forget them",
                *(keyword.name, keyword.negatives, self._negative_count),
            )

    def _voice(self, takes: list[Recording], rivals: list[Negative]) -> Voice:
        encoded = [encode(self.network, take.samples) for take in takes]
        scores = np.median(best_scores(self.network, self.templates, encoded), 1)
        if scores.max() < UNLIKE_SCORE:
            raise EarmarkError(
                f'{takes[0].label} and the rest: do not sound like "{self.keyword.name}"; give its own takes'
            )
        rivals = self._enroller.voice(self.keyword.name, takes, [], rivals)[1] if rivals else []
        return Voice(takes, encoded, self._enroller.words(takes), self.templates[scores.argmax()], rivals)

    def copies_of(self, samples: Samples, count: int, random: np.random.Generator) -> list[Array]:
        """Encoded in other rooms and noise, each after a pause of `PAUSE_HOPS`."""
        noise = self._base.noise
        draws = (draw[0] for draw in draw_batches(random, self.network, noise, 1, count))
        return np.split(unit_int8(NUMPY, clip_frames(self.network, padded(samples), noise, *draws)), 1 + count)[1:]

    def _placed(self, template: AlignedTemplate, clips: Sequence[tuple[Samples, Array]], copies: int) -> Copies | None:
        """The clips and their copies on one stretch of embedded audio, with the place of the best match in each."""
        if not clips:
            return None
        encoded, random = [frames for _, frames in clips], np.random.default_rng(0)
        peaks = best_in_each(self.network, template, encoded).peaks
        paths = paths_of(template, embedded_together(self.network, encoded), peaks)
        first, last = paths[:, template.word_rows.astype(int)].T
        ends, word_frames = paths[:, -1] - _starts(encoded), (last - first).astype(np.float32)
        if copies:
            encoded += [copy for samples, _ in clips for copy in self.copies_of(samples, copies, random)]
            ends = np.concatenate([ends, ends.repeat(copies) + PAUSE_HOPS // STRIDE])
            word_frames = np.concatenate([word_frames, word_frames.repeat(copies)])
        return Copies(embedded_together(self.network, encoded), word_frames, ends + _starts(encoded))

    def lessons(self, clips: Sequence[Labelled]) -> Iterator[Lesson]:
        """An occurrence goes to the voice that hears it best. Every voice learns against the other sounds."""

        def heard(chosen: Iterator[Labelled]) -> list[tuple[Samples, Array]]:
            return [(one.clip.samples, encode(self.network, one.clip.samples)) for one in chosen]

        occurrences = heard(one for one in clips if one.label == Judgement.KEYWORD)
        # With no occurrence in the same noise to balance them, the model's negatives teach it to reject the noise.
        others = heard(one for one in clips if occurrences and one.label == Judgement.OTHER and not one.by_user)
        refused = [one.clip.samples for one in clips if one.label == Judgement.OTHER and one.by_user]
        corrections = encode_negatives(self.network, self._base, refused, SAMPLE_RATE)
        scores = best_scores(self.network, [one.template for one in self.voices], [one for _, one in occurrences])
        for voice, own_scores in zip(self.voices, scores, strict=True):
            own = [occurrences[index] for index in np.flatnonzero(own_scores == scores.max(0))]
            copies = min(COPIES_EACH, MOST_COPIES // max(len(own), 1))
            found = Discoveries(self._placed(voice.template, own, copies), self._placed(voice.template, others, 0))
            yield Lesson(found, corrections)

    def learnt(self, voice: Voice, lesson: Lesson, without_take: int = -1) -> Learnt:
        present = np.arange(len(voice.takes)) != without_take
        unwanted = joined(self._negatives + voice.rivals + lesson.corrections)
        return learn(self.network, self._base, voice.words, present, unwanted, self.keyword.members, lesson.found)

    def relearnt(self, lessons: Sequence[Lesson]) -> Keyword:
        """It keeps the given keyword's fit to the room. With nothing to learn, it is that keyword."""
        if all(lesson.is_empty for lesson in lessons):
            return self.keyword
        voices = []
        for voice, lesson in zip(self.voices, lessons, strict=True):
            learnt, negatives = self.learnt(voice, lesson), self._negatives + voice.rivals + lesson.corrections
            # A correction sounds like the keyword, or it would not have been needed.
            check_negatives(learnt, negatives, len(self._negatives))
            voices.append(learnt)
        takes = take_reports([voice.takes for voice in self.voices], voices)
        shared = sharing_false_alarms(
            [one.template for one in voices], EmbeddedAudio(self.network, self._base.calibration)
        )
        keyword = replace(self.keyword, templates=shared, takes=tuple(takes), negatives=self._negative_count, room=None)
        return keyword.in_room(self.keyword.room)


def _starts(recordings: Sequence[Array]) -> Array:
    return np.cumsum([0, *map(len, recordings[:-1])])
