"""`earmark evaluate`."""

from argparse import Namespace
from typing import Any

from earmark.commands.spotting import rates_from
from earmark.device.errors import EarmarkError
from earmark.evaluate.evaluation import evaluate_hits, evaluate_spotters
from earmark.evaluate.page import check_page_output
from earmark.evaluate.report import as_text
from earmark.evaluate.report_page import TITLE, write_report
from earmark.evaluate.results import Evaluation
from earmark.evaluating import systems_of
from earmark.printing import ProgressLine


def _evaluated(args: Namespace) -> Evaluation:
    common: dict[str, Any] = {"background": args.background, "resamples": args.resamples, "progress": ProgressLine()}
    if args.keyword:
        first, second, usual = systems_of(args.keyword, rates_from(args), args.white_list, args.backend, args.profile)
        weight = usual if args.weight is None else args.weight
        return evaluate_spotters(
            first, second, args.labelled, noise=args.noise, snrs_db=args.snr, weight=weight, **common
        )
    if args.noise or args.snr or args.false_alarms_per_hour or args.white_list or args.backend or args.profile:
        raise EarmarkError("saved hits are scored as they are; noise, the dial and the like need --keyword")
    return evaluate_hits(args.hits, args.labelled, **common)


def run(args: Namespace) -> int:
    if args.report:
        # The page needs it only at the end, which is too late to find that it is missing.
        import matplotlib  # noqa: F401

        check_page_output(args.report, TITLE)
    evaluation = _evaluated(args)
    print(evaluation.to_json() if args.json else as_text(evaluation), flush=True)
    if args.report:
        write_report(evaluation, args.report)
    return int(bool(evaluation.skipped))
