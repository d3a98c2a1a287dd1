"""`earmark detect`."""

import logging
from argparse import Namespace

from earmark.commands.spotting import spotter_from
from earmark.device.errors import EarmarkError
from earmark.listening import file_chunks, run_over
from earmark.printing import print_detection
from earmark.trainer.audio import audio_files


def run(args: Namespace) -> int:
    spotter, plot, failed = spotter_from(args), None, False
    files = [file for path in args.audio for file in audio_files(path)]
    if args.plot:
        from earmark.plot import Plot, check_plot_output

        check_plot_output(args.plot)
        plot = Plot(args.keyword, spotter)
    for file in files:
        try:
            chunks = file_chunks(file)
            for detection in run_over(spotter, plot.following(file, chunks) if plot else chunks):
                print_detection(spotter, detection, args.json, file if len(files) > 1 else None)
                if plot:
                    plot.mark(detection)
        except EarmarkError as error:
            logging.getLogger("earmark").error("%s", error)
            failed = True
    if plot and not failed:
        plot.save(args.plot)
    return int(failed)
