"""`enroll`: choosing a method, learning by it, and listening to the result."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from earmark.audio.sources import Sources, each_source
from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.formats.keyword import Keyword, check_name
from earmark.device.host.channels import chosen_channel, only_channel
from earmark.device.methods.registry import DEFAULT_METHOD, METHODS
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.aligned.voice.agreement import is_deaf
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.material import Material, Settings, Voices, as_a_set, gather
from earmark.trainer.enrol.room_fit import calibrate, plain_spotter
from earmark.trainer.histogram.base import HistogramBase
from earmark.trainer.methods import training_of
from earmark.trainer.takes.reading import MAX_TAKES, Recording, spread

MAX_SET = 100
AnyBase = Base | HistogramBase | StrPath | None

_log = logging.getLogger("earmark")


class Enrolled(NamedTuple):
    keyword: Keyword
    takes: list[Recording]


def fires_on(keyword: Keyword, takes: Sequence[Recording]) -> Array:
    """Whether each take sets the keyword off, at the default dial."""
    spotter = plain_spotter(keyword)
    return np.array([bool(spotter.process(take.samples) + spotter.flush()) for take in takes])


def _classifies(keyword: Keyword, takes: Sequence[Recording], method: str | None) -> bool:
    judge = training_of(method).word_judge([keyword])
    return judge is not None and all(judge(take.samples)[keyword.name][1] for take in takes)


def _check_heard(keyword: Keyword, takes: Sequence[Recording], material: Material) -> None:
    if (heard := fires_on(keyword, takes)).all():
        return
    unheard = ", ".join(take.label for take, is_heard in zip(takes, heard, strict=True) if not is_heard)
    if len(takes) == 1 and _classifies(keyword, takes, material.settings.method):
        _log.warning('%s: from this one take, "%s" serves only `classify`; add more to listen', unheard, keyword.name)
    elif is_deaf(NUMPY, np.ones_like(heard), heard)[0]:
        fewer = ", or remove the negatives that are most like it" * bool(material.negatives or material.rivals)
        raise EarmarkError(
            f'{unheard}: "{keyword.name}" does not fire on these, its own takes; record them again in a quiet place, '
            f"choose a longer keyword{fewer}"
        )
    else:
        _log.warning('%s: "%s" does not fire on this, its own take; record it again', unheard, keyword.name)


def enrolled(materials: Mapping[str, Material], sample_rate: int = SAMPLE_RATE) -> Iterator[Enrolled]:
    enroller_for = cache(lambda settings: training_of(settings.method).enroller(settings, sample_rate))
    for name, material in materials.items():
        check_name(name)
        with only_channel(material.settings.channel):
            enroller = enroller_for(material.settings)
            keyword = enroller.keyword(name, material)
            takes = spread(enroller.used_takes(keyword, material), 4 * MAX_TAKES)
            _check_heard(keyword, takes, material)
            keyword = calibrate(keyword, material.room, sample_rate=sample_rate) if material.room else keyword
        yield Enrolled(keyword, takes)


def with_settings(material: Material, given: Settings, has_sentences: bool = False) -> Material:
    """`given`, and the channel that is chosen now, count before what the keyword's folder kept."""
    settings = replace(given, channel=chosen_channel.get()).over(material.settings)
    asked = {"in_sentences": settings.in_sentences or None, "parts": settings.parts, "kernel": settings.kernel}
    for option, value in (asked | {"positive_sentences": has_sentences or None}).items():
        if value is not None and option not in training_of(settings.method).OPTIONS:
            cause = f"the {settings.method or DEFAULT_METHOD} method takes no --{option.replace('_', '-')}"
            takers = " or ".join(name for name in METHODS if option in training_of(name).OPTIONS)
            raise EarmarkError(f"{cause}; give --method {takers}, or leave it out")
    return replace(material, settings=replace(settings, base=None) if settings.base == "bundled" else settings)


@checked
def enroll(
    name: str,
    takes: Voices,
    *,
    negatives: Sources = (),
    room: Sources = (),
    base: AnyBase = None,
    sample_rate: int = SAMPLE_RATE,
    in_sentences: bool | None = None,
    method: str | None = None,
    positive_sentences: Sources | None = None,
    parts: int | None = None,
    kernel: str | None = None,
) -> Keyword:
    """Learn a keyword from about five untrimmed recordings of it, by each of up to four people.

    Audio is files, folders, or int16 or float arrays at `sample_rate`. docs/python.md has the details.
    """
    material = gather(takes, negatives, room, () if positive_sentences is None else positive_sentences)
    settings = Settings(method, base, in_sentences, parts, kernel)
    return next(
        enrolled({name: with_settings(material, settings, positive_sentences is not None)}, sample_rate)
    ).keyword


def check_set(count: int) -> None:
    if not 1 <= count <= MAX_SET:
        raise EarmarkError(f"a set has 1 to {MAX_SET} keywords, not {count}; give a folder for each")


@checked
def enroll_set(
    keywords: Mapping[str, Voices],
    *,
    negatives: Sources = (),
    base: AnyBase = None,
    sample_rate: int = SAMPLE_RATE,
    in_sentences: bool | None = None,
    method: str | None = None,
    parts: int | None = None,
    kernel: str | None = None,
) -> list[Keyword]:
    """Learn keywords that will listen together, each against the others' takes."""
    check_set(len(keywords))
    shared, settings = each_source(negatives), Settings(method, base, in_sentences, parts, kernel)
    materials = {name: with_settings(gather(takes, shared), settings) for name, takes in keywords.items()}
    return [one.keyword for one in enrolled(as_a_set(materials), sample_rate)]
