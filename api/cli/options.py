"""The options that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from earmark.device.methods.registry import METHODS
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.spotting.spotter import Spotter

BACKEND_HELP = "tflite, numpy or onnxruntime (default: the profile's, or tflite if it is installed, or numpy)"
BASE_HELP = "a base model from train-base (default: the bundled one)"
DEVICE_HELP = "a number or part of a name from `earmark devices` (default: the system's)"
CLIPS_HELP = "keep the audio of each detection here, up to 100 MB"
PROFILE_HELP = (
    "pi-zero-2, pi-4, pi-5, android, ios, browser, linux-64mb, cortex-m4, cortex-m7, cortex-m33, esp32-s3, "
    "or your own TOML file"
)


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _rate(text: str) -> tuple[str | None, float]:
    name, _, rate = text.rpartition("=")
    try:
        return name or None, float(rate)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is neither a number, such as 0.5, nor NAME=NUMBER") from None


def add_engine_options(parser: ArgumentParser) -> None:
    add, dial = parser.add_argument, "higher misses less (default 0.5); repeat it with names for their own rates"
    add("--false-alarms-per-hour", type=_rate, action="append", default=[], metavar="[NAME=]RATE", help=dial)
    add("--backend", metavar="NAME", help=BACKEND_HELP)
    add("--profile", metavar="NAME", help="keep within this device profile, or your own TOML file")


def add_spotter_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--keyword",
        action="append",
        required=True,
        metavar="F.kws",
        help="or a folder of them, or a bundle; repeat it for several",
    )
    add_engine_options(parser)
    add("--white-list", action="append", default=[], metavar="NAME", help="judge more of its proposals, at more CPU")
    add("--json", action="store_true", help="print one JSON object a line")
    add("--candidates", action="store_true", help="print rejected proposals too, and score each keyword alone")


def add_archive_options(parser: ArgumentParser) -> None:
    add, methods = parser.add_argument, ("embedding", "posteriorgram")
    add("--method", choices=methods, help="posteriorgram is the published one (default: the index's, or embedding)")
    add("--base", metavar="BASE", help="a base model from train-base (default: the index's, or the bundled one)")
    add("--jobs", type=positive, metavar="N", help="how many cores to use (default: all; a search, up to 10)")
    add("--scheduler", metavar="ADDRESS", help="work on this Dask cluster, which must see the files at the same paths")


def add_method_option(parser: ArgumentParser) -> None:
    methods = "aligned (the default), or the published histogram spotter, which needs no pre-trained network"
    parser.add_argument("--method", choices=list(METHODS), help=methods)


def add_channel_option(parser: ArgumentParser) -> None:
    only = "of audio with several channels, hear only this one, from 1 (default: all, mixed)"
    parser.add_argument("--channel", type=positive, metavar="N", help=only)


def spotter_from(args: Namespace, sample_rate: int = SAMPLE_RATE, channels: int = 1) -> Spotter:
    spotter = Spotter(
        args.keyword,
        sample_rate=sample_rate,
        channels=channels,
        candidates=args.candidates,
        white_list=args.white_list,
        backend=args.backend,
        profile=args.profile,
    )
    default, by_name = rates_from(args)
    spotter.set_rates(default)
    spotter.set_rates(by_name)
    return spotter


def rates_from(args: Namespace) -> tuple[float, dict[str, float]]:
    """The rate of every keyword that is not named, and the rates of those that are."""
    rates = {None: DEFAULT_FALSE_ALARMS_PER_HOUR} | dict(args.false_alarms_per_hour)
    return rates[None], {name: rate for name, rate in rates.items() if name is not None}
