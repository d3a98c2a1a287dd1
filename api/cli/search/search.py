"""`earmark search`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from earmark.cli.options import add_archive_options, add_channel_option, positive
from earmark.cli.printing import ProgressLine
from earmark.search.index.indexing import Faults, warn
from earmark.search.outputs import check_outputs, write_outputs
from earmark.search.searching import search_audio

_OPTIONS = "top min_score method distance combine unlike feedback passes base jobs scheduler"


def add_options(parser: ArgumentParser) -> None:
    add, examples = parser.add_argument, "examples of one word: recordings, spans such as talk.mp3@12.3-13.0, or a .kws"
    add("audio", nargs="+", metavar="AUDIO_OR_INDEX", help="files, folders or indexes")
    add("--query", nargs="+", action="extend", required=True, metavar="QUERY", help=examples)
    add("--top", type=positive, metavar="N", help="the N best places, even if the word is absent")
    add("--min-score", type=float, metavar="S", help="lower finds more (default: 1 for an hour, 3 for 100 hours)")
    add("--json", action="store_true", help="print one JSON object a line")
    add("--clips", metavar="DIR", help="write the audio of each hit here")
    add("--report", metavar="F.html", help="write one page on which to listen to the hits")
    add("--combine", choices=("merge", "best", "fuse"), default="merge", help="of several examples (default: merge)")
    add("--unlike", nargs="+", action="extend", default=[], metavar="QUERY", help="wrong hits, whose like rank lower")
    add("--feedback", type=int, default=0, metavar="N", help="add the N best hits to the examples, and search again")
    add("--passes", type=int, choices=(1, 2), help="2 looks at every other frame first (default; posteriorgram: 1)")
    add("--no-pruning", action="store_true", help="run DTW even where its bound rules out a hit; only slower")
    add(
        "--distance",
        choices=("inner-product", "cosine", "bhattacharyya"),
        help="of posteriorgrams (default: the first)",
    )
    add_archive_options(parser)
    add_channel_option(parser)


def run(args: Namespace) -> int:
    check_outputs(args.query, args.clips, args.report)
    faults, options = Faults(), {name: getattr(args, name) for name in _OPTIONS.split()}
    if sys.stderr.isatty():
        options["progress"] = ProgressLine()
    hits = search_audio(args.audio, args.query, **options, prune=not args.no_pruning, on_fault=faults)
    for hit in hits:
        line = f"{hit.file}  {hit.start:7.2f} to {hit.end:7.2f} s  score {hit.score:.2f}"
        print(json.dumps(asdict(hit)) if args.json else line, flush=True)
    if not (hits or args.top):
        warn("no place is a sure enough match; --top 10 shows the closest")
    write_outputs(hits, args.query, args.clips, args.report, faults)
    return int(bool(faults.count))
