"""`earmark index`."""

from argparse import Namespace

from earmark.printing import ProgressLine
from earmark.search.indexing import Faults, build_index


def run(args: Namespace) -> int:
    faults, shared = (
        Faults(),
        {name: getattr(args, name) for name in ("method", "base", "jobs", "scheduler", "forget_missing")},
    )
    index = build_index(args.audio, args.output, **shared, progress=ProgressLine(), on_fault=faults)
    files, unread = len(index.recordings), f" {faults.count} could not be read in full." * bool(faults.count)
    print(f"{args.output} holds {60 * index.hours:,.1f} minutes in {files:,} file{'s' * (files > 1)}.{unread}")
    return int(bool(faults.count))
