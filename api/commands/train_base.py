"""`earmark train-base`."""

from argparse import Namespace

import earmark
from earmark.device.errors import EarmarkError
from earmark.device.files import check_output
from earmark.printing import ProgressLine
from earmark.trainer.base import BASE_FILE, Base
from earmark.trainer.histogram.base import HistogramBase


def run(args: Namespace) -> int:
    check_output(args.output, BASE_FILE.magic)
    given = {name: value for name in ("minutes", "teacher") if (value := getattr(args, name)) is not None}
    base: Base | HistogramBase
    if args.method == "histogram":
        if given or args.checkpoint or args.encoder:
            raise EarmarkError(
                "--method histogram has no encoder; leave out --encoder, --minutes, --teacher and --checkpoint"
            )
        base = earmark.train_histogram_base(args.audio, noise=args.noise, progress=ProgressLine())
    elif args.encoder:
        if given or args.checkpoint:
            raise EarmarkError("--encoder trains no encoder; leave out --minutes, --teacher and --checkpoint")
        encoder = Base.load() if args.encoder == "bundled" else Base.load(args.encoder)
        base = earmark.refit_base(args.audio, encoder, noise=args.noise, progress=ProgressLine())
    else:
        checkpoint = args.checkpoint or f"{args.output}.checkpoint"
        base = earmark.train_base(args.audio, checkpoint, noise=args.noise, progress=ProgressLine(), **given)
        print(f"Kept {checkpoint}: run again with more --minutes to train on, or delete it.")
    base.save(args.output)
    print(f"Wrote {args.output}.")
    return 0
