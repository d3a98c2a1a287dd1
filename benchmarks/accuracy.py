"""Misses, false alarms, first-stage recall and timing, through the streaming Spotter in 80 ms chunks."""

import argparse
import logging
from pathlib import Path
from unittest.mock import patch

import numpy as np

import earmark
from benchmarks.ablations import VARIANTS, in_float
from benchmarks.labelled_set import LabelledSet
from earmark.audio.decoding import at_rate, decode
from earmark.audio.sources import audio_files
from earmark.device.formats.bundle import ENROLL
from earmark.export.contents import enrolment_part
from earmark.trainer.aligned.on_device import ROW_S, Enroller
from earmark.trainer.aligned.shrinking import shrunk
from earmark.trainer.enrol import enrolment


def report(title: str, streams: LabelledSet, keywords: dict[str, earmark.Keyword]) -> None:
    print(f"\n{title}")
    for figure, conditions in streams.measure(keywords).items():
        values = "; ".join(f"{condition} {np.mean(values):.2f}" for condition, values in conditions.items())
        print(f"  {figure}: {values}", flush=True)


def by_graph(streams: LabelledSet, base: earmark.Base, rate: int) -> dict[str, earmark.Keyword]:
    """Enrolled as a phone would: untrimmed takes at `rate`, cut off at the graph's limit."""
    from earmark.export.backends.onnx_backend import enrolled

    graph, keywords = enrolment_part(Enroller(base, rate)).files[ENROLL], {}
    for name, _, _ in streams.enrolments:
        takes = [at_rate(decode(path), rate)[: ROW_S * rate] for path in audio_files(streams.folder / name)]
        keywords[name] = earmark.from_blobs(name, [enrolled(graph, takes)["blob"].tobytes()], base=base)
    return keywords


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("--variants", nargs="*", choices=VARIANTS, default=["whole"])
    parser.add_argument("--float", nargs=3, type=Path, metavar=("CHECKPOINT", "BANK", "NOISE"), help="also in float")
    parser.add_argument("--graph", nargs="+", type=int, default=[], metavar="HZ", help="also enrol by enroll.onnx")
    parser.add_argument("--members", nargs="+", type=int, default=[], metavar="N", help="also with smaller bags")
    parser.add_argument("--histogram", nargs="+", type=int, default=[], metavar="PARTS", help="also by that method")
    parser.add_argument("--base", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use every Nth enrolment")
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    # A keyword that misses its own takes is measured too, where `enroll` would refuse it.
    patch.object(enrolment, "_check_heard").start()
    streams, base = LabelledSet(args.set, args.every), earmark.Base.load(*filter(None, [args.base]))
    for name in args.variants:
        with VARIANTS[name]():
            report(name, streams, streams.enrol(base))
    for rate in args.graph:
        report(f"enroll.onnx at {rate} Hz", streams, by_graph(streams, base, rate))
    for parts in args.histogram:
        report(f"histogram method, {parts} parts", streams, streams.enrol(earmark.HistogramBase.load(), parts=parts))
    whole = streams.enrol(base) if args.members else {}
    for members in args.members:
        report(f"bag of {members}", streams, {name: shrunk(one, members, base) for name, one in whole.items()})
    if args.float:
        with in_float(*args.float) as float_base:
            report("float", streams, streams.enrol(float_base))


if __name__ == "__main__":
    main()
