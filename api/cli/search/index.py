"""`earmark index`."""

from argparse import ArgumentParser, Namespace

from earmark.cli.options import add_archive_options, add_channel_option
from earmark.cli.printing import ProgressLine
from earmark.search.index.indexing import Faults, build_index


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", nargs="+", metavar="FOLDER", help="folders or files")
    add("--output", required=True, metavar="INDEX", help="a folder; run again to resume or update it")
    add("--forget-missing", action="store_true", help="drop the recordings that are no longer there")
    add_archive_options(parser)
    add_channel_option(parser)


def run(args: Namespace) -> int:
    faults = Faults()
    shared = {name: getattr(args, name) for name in ("method", "base", "jobs", "scheduler", "forget_missing")}
    index = build_index(args.audio, args.output, **shared, progress=ProgressLine(), on_fault=faults)
    files, unread = len(index.recordings), f" {faults.count} could not be read in full." * bool(faults.count)
    print(f"{args.output} holds {60 * index.hours:,.1f} minutes in {files:,} file{'s' * (files > 1)}.{unread}")
    return int(bool(faults.count))
