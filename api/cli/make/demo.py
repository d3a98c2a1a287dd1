"""`earmark demo`."""

import time
from argparse import ArgumentParser, Namespace

import earmark
from earmark.audio import samples
from earmark.cli.printing import print_detection, print_enrolled


def add_options(parser: ArgumentParser) -> None:
    """It has none."""


def run(args: Namespace) -> int:
    print(f'Enrolling "{samples.KEYWORD}" from five synthesized takes by one voice.')
    keyword = earmark.enroll(samples.KEYWORD, samples.TAKES)
    print_enrolled(keyword)
    print("\nListening to three synthesized voices say:")
    print(samples.TRANSCRIPT.read_text(encoding="utf-8"))
    spotter, began = earmark.Spotter([keyword]), time.perf_counter()
    detections = list(earmark.detect(spotter, samples.SPEECH))
    print(f"Found {len(detections)} in {time.perf_counter() - began:.2f} s, on the {spotter.backend} back end:")
    for detection in detections:
        print_detection(spotter, detection, as_json=False)
    print('\nNow your own: earmark record "hey lamp"')
    return 0
