"""`earmark listen`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing
from io import BufferedReader

from earmark.cli.options import CLIPS_HELP, DEVICE_HELP, add_channel_option, add_spotter_options, positive, spotter_from
from earmark.cli.printing import print_detection
from earmark.device.errors import EarmarkError
from earmark.device.host.chunks import as_pcm
from earmark.device.host.health import Health
from earmark.device.host.microphone import READ_S, microphone_chunks, microphone_format, pipe_chunks, starts_as_wav
from earmark.device.stages.features import SAMPLE_RATE
from earmark.spotting.listening import run_over


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_spotter_options(parser)
    add("--device", metavar="MIC", help=DEVICE_HELP)
    add("--run", metavar="COMMAND", help="a shell command for each detection; see $EARMARK_KEYWORD")
    add("--save-clips", metavar="DIR", help=CLIPS_HELP)
    add("--stdin", action="store_true", help="read a WAV stream, or raw 16-bit little-endian PCM")
    add("--rate", type=positive, metavar="HZ", help="default: 16000, or what the microphone offers")
    add("--channels", type=positive, metavar="N", help="default: 1, or what the microphone offers")
    add_channel_option(parser)


def _piped(pipe: BufferedReader, rate: int, channels: int) -> Iterator[bytes]:
    if not starts_as_wav(pipe):
        return map(Health("standard input", rate, channels).hear, pipe_chunks(pipe))
    from earmark.audio.decoding import decode_wav_pipe

    # The header knows best, so the audio is brought to the format that the Spotter was made for.
    pieces = map(Health("standard input", rate, 1).hear, decode_wav_pipe(pipe, READ_S, rate))
    return (as_pcm(piece.repeat(channels)) for piece in pieces)


def run(args: Namespace) -> int:
    if args.stdin and args.device is not None:
        raise EarmarkError("--stdin uses no microphone; leave out --device")
    if args.stdin:
        rate, channels = args.rate or SAMPLE_RATE, args.channels or 1
    else:
        rate, channels = microphone_format(args.rate, args.channels, args.device)
    spotter, actions = spotter_from(args, rate, channels), None
    with ExitStack() as stack:
        if args.stdin:
            chunks = _piped(stack.enter_context(open(0, "rb", closefd=False)), rate, channels)
        else:
            chunks = stack.enter_context(closing(microphone_chunks(rate, channels, args.device)))
            print(f"Listening for {', '.join(spotter.names)} at {rate} Hz. Ctrl-C stops.", file=sys.stderr)
        if args.run is not None or args.save_clips is not None:
            # Imported here, as it costs memory that plain listening need not pay.
            from earmark.device.host.actions import Actions

            actions = stack.enter_context(closing(Actions(args.run, args.save_clips, rate, channels)))
            chunks = map(actions.hear, chunks)
        for detection in run_over(spotter, chunks):
            if actions and detection.accepted:
                actions.fire(detection)
            print_detection(spotter, detection, args.json)
    return 0
