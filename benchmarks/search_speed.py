"""Indexing and search through the `earmark` command, each in a fresh process. Linux only.

    python -m benchmarks.search_speed CORPORA [--method embedding] [--hours 10 100]

A large index repeats the shards of a small one, as copies under other names. Memory is the sum of the peaks of the
command and of every process that it starts.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.child import cost_of
from benchmarks.spoken_words import librispeech, occurrences
from earmark.search.index.contents import METHODS, Index
from earmark.search.index.shards import Batch, read_shard, write_shard

QUERY = "SOMETHING"


def measured(label: str, *args: object) -> float:
    cost = cost_of(*args)
    print(f"{label}: {cost.cpu_s:.2f} CPU s, {cost.clock_s:.2f} s by the clock, {cost.megabytes:.0f} MB", flush=True)
    return cost.cpu_s


def grown(small: Index, hours: float) -> Index:
    """Shards are as full as a large archive's, and there are as many files as sentences."""
    parts = [part for path in small.shards for part in read_shard(path)]
    recordings, per_shard = {one.file: one for one in small.recordings}, round(len(parts) / (small.hours * 6))
    frame_s, batches = small.hours * 3600 / sum(len(part.stored) for part in parts), list[Batch]()
    while sum(batch.seconds for batch in batches) < hours * 3600:
        first = len(batches) * per_shard
        copies = [parts[n % len(parts)] for n in range(first, first + per_shard)]
        files = [recordings[part.file]._replace(file=f"{part.file}.{len(batches)}") for part in copies]
        seconds = frame_s * sum(len(part.stored) for part in copies)
        batches.append(small.batches[0]._replace(name=f"{len(batches):x}", recordings=files, shards=1, seconds=seconds))
        renamed = [part._replace(file=own.file) for part, own in zip(copies, files, strict=True)]
        write_shard(batches[-1].paths(small.folder)[0], renamed)
    (large := replace(small, batches=tuple(batches))).save()
    return large


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--method", choices=METHODS, help="default: both")
    parser.add_argument("--hours", type=float, nargs="+", default=[10, 100])
    parser.add_argument("--also", action="append", default=[], metavar="OPTIONS", help="search with these too")
    args = parser.parse_args()
    sentences = librispeech(args.corpora)
    example = next(occurrences(args.corpora, sentences, {QUERY}))
    query = f"{example.file}@{example.start_s:.2f}-{example.stop_s:.2f}"
    for method in [args.method] if args.method else METHODS:
        with tempfile.TemporaryDirectory() as folder:
            for files in ([one.file for one in sentences][::10], [one.file for one in sentences]):
                output = Path(folder, str(len(files)))
                indexing = "index", *files, "--output", output, "--method", method, "--jobs", 1
                cpu_s, small = measured(f"{method}, indexing on one core", *indexing), Index.load(output)
                print(f"  {60 * small.hours:.0f} minutes, at {small.hours * 3600 / cpu_s:.0f} times real time")
            for hours in args.hours:
                size_mb = sum(path.stat().st_size for path in grown(small, hours).shards) / 1e6
                for options in ("", *args.also):
                    label = f"{method}, one query over {hours:g} hours ({size_mb:.0f} MB) {options}".rstrip()
                    measured(label, "search", output, "--query", query, *options.split())


if __name__ == "__main__":
    main()
