"""`earmark serve`."""

import logging
from argparse import ArgumentParser, Namespace

from earmark.cli.options import CLIPS_HELP, add_channel_option, add_engine_options, rates_from
from earmark.server.serving import serve


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a folder of .kws files, which may change while it runs")
    add("--uri", default="tcp://127.0.0.1:10400", help="tcp://0.0.0.0:10400 opens it to the network")
    add("--save-clips", metavar="DIR", help=CLIPS_HELP)
    add_engine_options(parser)
    add_channel_option(parser)


def run(args: Namespace) -> int:
    logging.getLogger("earmark.serve").setLevel(logging.INFO)
    default, by_name = rates_from(args)
    options = {name: getattr(args, name) for name in ("uri", "save_clips", "backend", "profile")}
    serve(args.folder, false_alarms_per_hour=default, rates=by_name, **options)
    return 0
