"""`evaluate_keywords`: giving keywords the Spotters that they are measured on."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import Paths, StrPath
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import Keywords, listed
from earmark.device.host.stream import Rates
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.evaluate.evaluation import evaluate_spotters
from earmark.evaluate.figures import RESAMPLES
from earmark.evaluate.fusion import EVEN_WEIGHT
from earmark.evaluate.results import Evaluation
from earmark.firmware_profiles.profile import Profile
from earmark.spotting.loadout import loadout_of
from earmark.spotting.spotter import Spotter
from earmark.trainer.progress import Progress, quietly

STRONGER_METHODS_LEAD = 0.3
"""Fused evenly with the histogram method, the default is far worse than alone."""


def systems_of(
    keywords: Keywords,
    dials: Iterable[Rates],
    white_list: Iterable[str] | str,
    backend: str | None,
    profile: Profile | StrPath | None,
) -> tuple[Spotter, Spotter | None, float]:
    """A Spotter for the first keyword of each name, one for any second, and the first's usual weight in fusing."""
    loadout, firsts, seconds = loadout_of(given := list(listed(keywords))), dict[str, Keyword](), dict[str, Keyword]()
    for keyword in loadout.keywords:
        if keyword.name in seconds:
            raise EarmarkError(f"three keywords are named {keyword.name!r}, and only two can be fused; leave one out")
        (seconds if keyword.name in firsts else firsts)[keyword.name] = keyword
    wide = [white_list] if isinstance(white_list, str) else list(white_list)
    options: dict[str, Any] = {"candidates": True, "backend": backend, "profile": loadout.profile(profile)}
    first = Spotter(firsts.values() if seconds else given, white_list=wide, **options)
    if len(set(first.names)) < len(first.names):
        raise EarmarkError("two keywords have one name, and a bundle's graphs cannot fuse them; give `.kws` files")
    for rates in dials:
        first.set_rates(rates)
    if not seconds:
        return first, None, EVEN_WEIGHT
    rates, wide = {name: first.rates[name] for name in seconds}, [name for name in wide if name in seconds]
    lead = fmean(firsts[name].way.fusion_strength - seconds[name].way.fusion_strength for name in seconds)
    second = Spotter(seconds.values(), false_alarms_per_hour=rates, white_list=wide, **options)
    return first, second, EVEN_WEIGHT + STRONGER_METHODS_LEAD * lead


@checked
def evaluate_keywords(
    keywords: Keywords,
    labelled: Paths = (),
    *,
    background: Paths = (),
    noise: StrPath | None = None,
    snrs_db: Iterable[float] = (),
    false_alarms_per_hour: Rates = DEFAULT_FALSE_ALARMS_PER_HOUR,
    weight: float | None = None,
    white_list: Iterable[str] | str = (),
    backend: str | None = None,
    profile: Profile | StrPath | None = None,
    resamples: int = RESAMPLES,
    progress: Progress = quietly,
) -> Evaluation:
    """Measure each keyword, as if it listened alone. docs/evaluation.md describes the arguments."""
    first, second, usual = systems_of(keywords, [false_alarms_per_hour], white_list, backend, profile)
    return evaluate_spotters(
        first,
        second,
        labelled,
        background=background,
        noise=noise,
        snrs_db=snrs_db,
        weight=usual if weight is None else weight,
        resamples=resamples,
        progress=progress,
    )
