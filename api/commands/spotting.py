"""The options that the commands which listen have in common."""

from argparse import Namespace

from earmark.device.features import SAMPLE_RATE
from earmark.device.pipeline import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.spotter import Spotter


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
