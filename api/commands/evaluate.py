"""`earmark evaluate`, and the function that does the same."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from earmark.commands.spotting import rates_from
from earmark.device.assembly import Keywords, listed
from earmark.device.errors import EarmarkError
from earmark.device.files import StrPath, check_output
from earmark.device.keyword import Keyword
from earmark.device.pipeline import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.device.spotter import Rates
from earmark.evaluate.evaluation import evaluate_hits, evaluate_spotters
from earmark.evaluate.figures import RESAMPLES
from earmark.evaluate.fusion import EVEN_WEIGHT
from earmark.evaluate.labels import Paths
from earmark.evaluate.page import MAGIC
from earmark.evaluate.report import as_text
from earmark.evaluate.report_page import write_report
from earmark.evaluate.results import Evaluation
from earmark.firmware_profiles.profile import Profile
from earmark.printing import ProgressLine
from earmark.sources import gather
from earmark.spotter import Spotter
from earmark.trainer.progress import Progress, quietly


def _spotters(
    keywords: Keywords,
    dials: Iterable[Rates],
    white_list: Iterable[str] | str,
    backend: str | None,
    profile: Profile | StrPath | None,
) -> tuple[Spotter, Spotter | None]:
    """One for the first keyword of each name, and one for any second. A graph bundle's keywords cannot be parted."""
    sources, firsts, seconds = gather(given := list(listed(keywords))), dict[str, Keyword](), dict[str, Keyword]()
    for keyword in sources.keywords:
        if keyword.name in seconds:
            raise EarmarkError(f"three keywords are named {keyword.name!r}, and only two can be fused; leave one out")
        (seconds if keyword.name in firsts else firsts)[keyword.name] = keyword
    wide = [white_list] if isinstance(white_list, str) else list(white_list)
    options: dict[str, Any] = {"candidates": True, "backend": backend, "profile": sources.profile(profile)}
    first = Spotter(firsts.values() if seconds else given, white_list=wide, **options)
    if len(set(first.names)) < len(first.names):
        raise EarmarkError("two keywords have one name, and a bundle's graphs cannot fuse them; give `.kws` files")
    for rates in dials:
        first.set_rates(rates)
    if not seconds:
        return first, None
    rates, wide = {name: first.rates[name] for name in seconds}, [name for name in wide if name in seconds]
    return first, Spotter(seconds.values(), false_alarms_per_hour=rates, white_list=wide, **options)


def evaluate_keywords(
    keywords: Keywords,
    labelled: Paths = (),
    *,
    background: Paths = (),
    noise: StrPath | None = None,
    snrs_db: Iterable[float] = (),
    false_alarms_per_hour: Rates = DEFAULT_FALSE_ALARMS_PER_HOUR,
    weight: float = EVEN_WEIGHT,
    white_list: Iterable[str] | str = (),
    backend: str | None = None,
    profile: Profile | StrPath | None = None,
    resamples: int = RESAMPLES,
    progress: Progress = quietly,
) -> Evaluation:
    """Measure each keyword, as if it listened alone. docs/evaluation.md describes the arguments."""
    return evaluate_spotters(
        *_spotters(keywords, [false_alarms_per_hour], white_list, backend, profile),
        labelled,
        background=background,
        noise=noise,
        snrs_db=snrs_db,
        weight=weight,
        resamples=resamples,
        progress=progress,
    )


def _evaluated(args: Namespace) -> Evaluation:
    common: dict[str, Any] = {"background": args.background, "resamples": args.resamples, "progress": ProgressLine()}
    if args.keyword:
        spotters = _spotters(args.keyword, rates_from(args), args.white_list, args.backend, args.profile)
        return evaluate_spotters(
            *spotters, args.labelled, noise=args.noise, snrs_db=args.snr, weight=args.weight, **common
        )
    if args.noise or args.snr or args.false_alarms_per_hour or args.white_list or args.backend or args.profile:
        raise EarmarkError("saved hits are scored as they are; noise, the dial and the like need --keyword")
    return evaluate_hits(args.hits, args.labelled, **common)


def run(args: Namespace) -> int:
    if args.report:
        # The page needs it only at the end, which is too late to find that it is missing.
        import matplotlib  # noqa: F401

        check_output(args.report, MAGIC)
    evaluation = _evaluated(args)
    print(evaluation.to_json() if args.json else as_text(evaluation), flush=True)
    if args.report:
        write_report(evaluation, args.report)
    return int(bool(evaluation.skipped))
