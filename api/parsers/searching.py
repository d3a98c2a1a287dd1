"""The commands that search recordings."""

import argparse

from earmark.parsers.common import NewCommand, positive


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    add, methods = parser.add_argument, ("embedding", "posteriorgram")
    add("--method", choices=methods, help="posteriorgram is the published one (default: the index's, or embedding)")
    add("--base", metavar="BASE", help="a base model from train-base (default: the index's, or the bundled one)")
    add("--jobs", type=positive, metavar="N", help="how many cores to use (default: all; a search, up to 10)")
    add("--scheduler", metavar="ADDRESS", help="work on this Dask cluster, which must see the files at the same paths")


def add_commands(command: NewCommand) -> None:
    parser = command("search", "find every place where a word is said, from a spoken example")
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
    _add_shared_options(parser)

    parser = command("index", "encode recordings once, to search them quickly")
    parser.add_argument("audio", nargs="+", metavar="FOLDER", help="folders or files")
    parser.add_argument("--output", required=True, metavar="INDEX", help="a folder; run again to resume or update it")
    parser.add_argument("--forget-missing", action="store_true", help="drop the recordings that are no longer there")
    _add_shared_options(parser)
