"""`earmark train-base`."""

import os
import zlib
from argparse import ArgumentParser, Namespace

from earmark.cli.options import add_channel_option, add_method_option, positive
from earmark.cli.printing import ProgressLine
from earmark.device.formats.files import check_output
from earmark.device.methods.registry import DEFAULT_METHOD
from earmark.trainer.base.base_file import BASE_FILE
from earmark.trainer.methods import training_of


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", nargs="+", metavar="AUDIO", help="files or folders: at least five minutes, better hours")
    add("--output", required=True, metavar="BASE")
    add_method_option(parser)
    add("--noise", nargs="+", action="extend", default=[], metavar="AUDIO", help="noise to mix into the speech")
    add("--encoder", metavar="BASE", help="keep this base's encoder, or `bundled`, and refit the rest without torch")
    add("--minutes", type=float, help="the encoder's training time, over all resumed runs (default 60)")
    add("--steps", type=positive, metavar="N", help="train for this many steps in all, which can be repeated exactly")
    add("--start-from", metavar="BASE", help="train on from this base's encoder, or `bundled`")
    add("--checkpoint", metavar="DIR", help="where work is kept and resumed from (default: BASE.checkpoint)")
    add("--teacher", metavar="MODEL", help="a Whisper's name or folder (default openai/whisper-small), or a base")
    add_channel_option(parser)


def run(args: Namespace) -> int:
    # The output replaces only a base that was made in the same way from the same paths.
    sources = [args.method or DEFAULT_METHOD, args.encoder, *map(os.path.abspath, args.audio)]
    job = f"{zlib.crc32(ascii(sources).encode()):08x}"
    check_output(args.output, BASE_FILE.magic, lambda start: f'"job": "{job}"'.encode() in start)
    names = ("encoder", "minutes", "steps", "teacher", "checkpoint", "start_from")
    options = {name: value for name in names if (value := getattr(args, name)) is not None}
    training_of(args.method).new_base(args.audio, args.noise, ProgressLine(), args.output, **options).save(
        args.output, job
    )
    if os.path.isdir(checkpoint := args.checkpoint or f"{args.output}.checkpoint"):
        print(f"Kept {checkpoint}: run again with more --minutes or --steps to train on, or delete it.")
    print(f"Wrote {args.output}.")
    return 0
