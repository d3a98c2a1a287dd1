"""`enroll`: choosing a method, learning by it, and listening to the result."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from earmark.device.arguments import checked
from earmark.device.channels import chosen_channel, only_channel
from earmark.device.errors import EarmarkError
from earmark.device.features import SAMPLE_RATE
from earmark.device.files import StrPath
from earmark.device.keyword import METHODS, Keyword, check_name
from earmark.device.ops import NUMPY, Array
from earmark.trainer.agreement import is_deaf
from earmark.trainer.aligned_enrolment import AlignedEnroller
from earmark.trainer.audio import Sources, each_source
from earmark.trainer.base import Base
from earmark.trainer.histogram.base import HistogramBase
from earmark.trainer.material import Material, Settings, Voices, as_a_set, gather
from earmark.trainer.room import calibrate, plain_spotter
from earmark.trainer.takes import MAX_TAKES, Recording, spread

MAX_SET = 100
AnyBase = Base | HistogramBase | StrPath | None

_log = logging.getLogger("earmark")


class Enroller(Protocol):
    def keyword(self, name: str, material: Material) -> Keyword: ...

    def used_takes(self, keyword: Keyword, material: Material) -> list[Recording]: ...


class Enrolled(NamedTuple):
    keyword: Keyword
    takes: list[Recording]


def _enroller(settings: Settings, sample_rate: int) -> Enroller:
    options = Settings(parts=settings.parts, kernel=settings.kernel).given()
    if settings.method == "histogram":
        if settings.in_sentences:
            raise EarmarkError("the histogram method always learns from sentences; leave out --in-sentences")
        # Only this method needs scikit-learn.
        from earmark.trainer.histogram.enrolment import HistogramEnroller

        return HistogramEnroller(HistogramBase.given(settings.base), sample_rate, **options)
    if settings.method not in (None, *METHODS):
        raise EarmarkError(f"there is no method {settings.method!r}; choose from {', '.join(METHODS)}")
    if options or isinstance(settings.base, HistogramBase):
        what = next(iter(options), "that base")
        raise EarmarkError(f"only the histogram method takes {what}; give --method histogram, or leave it out")
    return AlignedEnroller(Base.given(settings.base), sample_rate, bool(settings.in_sentences))


def fires_on(keyword: Keyword, takes: Sequence[Recording]) -> Array:
    """Whether each take sets the keyword off, at the default dial."""
    spotter = plain_spotter(keyword)
    return np.array([bool(spotter.process(take.samples) + spotter.flush()) for take in takes])


def _check_heard(keyword: Keyword, takes: Sequence[Recording], material: Material) -> None:
    if (heard := fires_on(keyword, takes)).all():
        return
    unheard = ", ".join(take.label for take, is_heard in zip(takes, heard, strict=True) if not is_heard)
    if is_deaf(NUMPY, np.ones_like(heard), heard)[0]:
        fewer = ", or remove the negatives that are most like it" * bool(material.negatives or material.rivals)
        raise EarmarkError(
            f'{unheard}: "{keyword.name}" does not fire on these, its own takes; record them again in a quiet place, '
            f"choose a longer keyword{fewer}"
        )
    _log.warning('%s: "%s" does not fire on this, its own take; record it again', unheard, keyword.name)


def enrolled(materials: Mapping[str, Material], sample_rate: int = SAMPLE_RATE) -> Iterator[Enrolled]:
    enroller_for = cache(lambda settings: _enroller(settings, sample_rate))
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
    if has_sentences and settings.method != "histogram":
        raise EarmarkError(
            "only the histogram method takes positive sentences; give --method histogram, or leave it out"
        )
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
