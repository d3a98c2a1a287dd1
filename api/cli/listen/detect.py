"""`earmark detect`."""

import logging
from argparse import ArgumentParser, Namespace

from earmark.audio.sources import audio_files
from earmark.cli.options import add_channel_option, add_spotter_options, spotter_from
from earmark.cli.printing import print_detection
from earmark.device.errors import EarmarkError
from earmark.spotting.listening import file_chunks, run_over


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", metavar="AUDIO", help="files or folders")
    add_spotter_options(parser)
    parser.add_argument("--plot", metavar="F.png", help="draw the spectrogram, response curves, threshold and votes")
    add_channel_option(parser)


def run(args: Namespace) -> int:
    spotter, plot, failed = spotter_from(args), None, False
    files = [file for path in args.audio for file in audio_files(path)]
    if args.plot:
        from earmark.spotting.plot import Plot, check_plot_output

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
