"""`earmark devices`."""

from argparse import ArgumentParser, Namespace

from earmark.device.errors import EarmarkError
from earmark.device.host.microphone import NO_MICROPHONE, microphones


def add_options(parser: ArgumentParser) -> None:
    """It has none."""


def run(args: Namespace) -> int:
    if not (found := microphones()):
        raise EarmarkError(NO_MICROPHONE)
    for one in found:
        print(f"{one.number:3}  {one.name}  ({one.sample_rate} Hz, {one.channels} in){'  default' * one.is_default}")
    return 0
