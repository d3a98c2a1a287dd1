"""`earmark train-base`."""

import os
import zlib
from argparse import Namespace

import earmark
from earmark.device.errors import EarmarkError
from earmark.device.files import check_output
from earmark.printing import ProgressLine
from earmark.trainer.base import BASE_FILE, Base
from earmark.trainer.histogram.base import HistogramBase


def _base(name: str) -> Base:
    return Base.load() if name == "bundled" else Base.load(name)


def run(args: Namespace) -> int:
    # The output replaces only a base that was made in the same way from the same paths.
    sources = [args.method == "histogram", args.encoder, *map(os.path.abspath, args.audio)]
    job = f"{zlib.crc32(ascii(sources).encode()):08x}"
    check_output(args.output, BASE_FILE.magic, lambda start: f'"job": "{job}"'.encode() in start)
    given = {name: value for name in ("minutes", "steps", "teacher") if (value := getattr(args, name)) is not None}
    trains = given or args.checkpoint or args.start_from
    leave_out = "--minutes, --steps, --start-from, --teacher and --checkpoint"
    base: Base | HistogramBase
    if args.method == "histogram":
        if trains or args.encoder:
            raise EarmarkError(f"--method histogram has no encoder; leave out --encoder, {leave_out}")
        base = earmark.train_histogram_base(args.audio, noise=args.noise, progress=ProgressLine())
    elif args.encoder:
        if trains:
            raise EarmarkError(f"--encoder trains no encoder; leave out {leave_out}")
        base = earmark.refit_base(args.audio, _base(args.encoder), noise=args.noise, progress=ProgressLine())
    else:
        checkpoint, start = args.checkpoint or f"{args.output}.checkpoint", args.start_from and _base(args.start_from)
        base = earmark.train_base(
            args.audio, checkpoint, noise=args.noise, start_from=start, progress=ProgressLine(), **given
        )
        print(f"Kept {checkpoint}: run again with more --minutes or --steps to train on, or delete it.")
    base.save(args.output, job)
    print(f"Wrote {args.output}.")
    return 0
