"""`earmark evaluate`."""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from earmark.cli.options import add_channel_option, add_engine_options, rates_from
from earmark.cli.printing import ProgressLine
from earmark.device.errors import EarmarkError
from earmark.evaluate.evaluating import systems_of
from earmark.evaluate.evaluation import evaluate_hits, evaluate_spotters
from earmark.evaluate.reports.html import TITLE, write_report
from earmark.evaluate.reports.page import check_page_output
from earmark.evaluate.reports.text import as_text
from earmark.evaluate.results import Evaluation


def _hits(text: str) -> str | tuple[str, str]:
    word, _, path = text.partition("=")
    return (word, path) if word and path and not os.path.exists(text) else text


def add_options(parser: ArgumentParser) -> None:
    add, source = parser.add_argument, parser.add_mutually_exclusive_group(required=True).add_argument
    add("labelled", nargs="*", metavar="LABELLED", help="a folder per word, a CSV, or audio with Audacity labels")
    source("--keyword", action="append", metavar="F.kws", help="or a bundle; repeat it. Two of one name are fused")
    saved = "JSON lines from search or detect; repeat it. WORD is what was searched for"
    source("--hits", type=_hits, action="append", metavar="[WORD=]F.jsonl", help=saved)
    add("--background", nargs="+", action="extend", default=[], metavar="AUDIO", help="audio that holds no keyword")
    add("--noise", metavar="FILE", help="also measure with this added, at each --snr")
    add("--snr", nargs="+", action="extend", type=float, default=[], metavar="DB", help="such as 20 10 0")
    add("--weight", type=float, metavar="W", help="in fusing, the first keyword's share (default: by their methods)")
    add("--resamples", type=int, default=200, metavar="N", help="for the intervals (default 200); 0 is quickest")
    add_engine_options(parser)
    add("--white-list", action="append", default=[], metavar="NAME", help="as for detect")
    add("--json", action="store_true", help="print one JSON object, with the curves")
    add("--report", metavar="F.html", help="write a page with the curves, and the worst mistakes to listen to")
    add_channel_option(parser)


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
