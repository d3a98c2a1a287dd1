"""`earmark search`."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict

from earmark.printing import ProgressLine
from earmark.search.indexing import Faults, warn
from earmark.search.searching import search_audio
from earmark.search_report import check_outputs, write_outputs

_OPTIONS = "top min_score method distance combine unlike feedback passes base jobs scheduler"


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
