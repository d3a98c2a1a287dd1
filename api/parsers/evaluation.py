"""The command that measures keywords."""

import os

from earmark.parsers.common import NewCommand, add_engine_options


def _hits(text: str) -> str | tuple[str, str]:
    word, _, path = text.partition("=")
    return (word, path) if word and path and not os.path.exists(text) else text


def add_commands(command: NewCommand) -> None:
    evaluate = command("evaluate", "measure keywords, or saved hits, on labelled audio")
    add, source = evaluate.add_argument, evaluate.add_mutually_exclusive_group(required=True).add_argument
    add("labelled", nargs="*", metavar="LABELLED", help="a folder per word, a CSV, or audio with Audacity labels")
    source("--keyword", action="append", metavar="F.kws", help="or a bundle; repeat it. Two of one name are fused")
    saved = "JSON lines from search or detect; repeat it. WORD is what was searched for"
    source("--hits", type=_hits, action="append", metavar="[WORD=]F.jsonl", help=saved)
    add("--background", nargs="+", action="extend", default=[], metavar="AUDIO", help="audio that holds no keyword")
    add("--noise", metavar="FILE", help="also measure with this added, at each --snr")
    add("--snr", nargs="+", action="extend", type=float, default=[], metavar="DB", help="such as 20 10 0")
    add("--weight", type=float, metavar="W", help="in fusing, the first keyword's share (default: by their methods)")
    add("--resamples", type=int, default=200, metavar="N", help="for the intervals (default 200); 0 is quickest")
    add_engine_options(evaluate)
    add("--white-list", action="append", default=[], metavar="NAME", help="as for detect")
    add("--json", action="store_true", help="print one JSON object, with the curves")
    add("--report", metavar="F.html", help="write a page with the curves, and the worst mistakes to listen to")
