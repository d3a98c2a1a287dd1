"""Whether the labelled clips helped, on takes that were not learnt from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from earmark.device.formats.keyword import Keyword
from earmark.device.methods.aligned.method import aligned_parts
from earmark.device.methods.aligned.template import AlignedTemplate
from earmark.device.stages.scores import DEFAULT_SCORE
from earmark.self_training.lessons import Learner, Lesson
from earmark.self_training.matches import best_in_each, encode
from earmark.trainer.aligned.learning import NOTHING_FOUND
from earmark.trainer.progress import Progress
from earmark.trainer.takes.reading import Recording

TRIALS_EACH = 25
"""The take as it is, and copies of it in other rooms and noise."""
MOST_FOLDS = 4


class Check(NamedTuple):
    """Misses at the default dial."""

    takes: int
    trials: int
    missed_before: int
    missed_after: int

    @property
    def gained(self) -> bool:
        return self.missed_after < self.missed_before


def _check(
    learner: Learner, rounds: Iterable[tuple[Recording, Sequence[AlignedTemplate], Sequence[AlignedTemplate]]]
) -> Check:
    random, missed = np.random.default_rng(1), []
    for take, *keywords in rounds:
        trials = [encode(learner.network, take.samples), *learner.copies_of(take.samples, TRIALS_EACH - 1, random)]
        for templates in keywords:
            matches = (best_in_each(learner.network, template, trials) for template in templates)
            heard = [one.proposed & (one.scores >= DEFAULT_SCORE) for one in matches]
            missed.append(int((~np.any(heard, 0)).sum()))
    takes = len(missed) // 2
    return Check(takes, takes * TRIALS_EACH, sum(missed[::2]), sum(missed[1::2]))


def check_on(learner: Learner, improved: Keyword, held_out: Sequence[Recording]) -> Check:
    return _check(learner, ((take, learner.templates, aligned_parts(improved, "improving")[1]) for take in held_out))


def check_by_leaving_out(learner: Learner, lessons: Sequence[Lesson], progress: Progress) -> Check | None:
    """A voice is learnt without one of its takes, with its lesson and without. None if no voice can spare a take."""
    spare = sorted(
        (take, number)
        for number, voice in enumerate(learner.voices)
        for take in range(len(voice.takes))
        if len(voice.takes) > 1
    )[:MOST_FOLDS]
    rounds = []
    for take, number in spare:
        voice, both = learner.voices[number], (Lesson(NOTHING_FOUND, []), lessons[number])
        before, after = (learner.learnt(voice, lesson, without_take=take).template for lesson in both)
        rounds.append((voice.takes[take], [before], [after]))
        progress("checking on held-out takes", len(rounds) / len(spare))
    return _check(learner, rounds) if rounds else None
