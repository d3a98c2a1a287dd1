"""`earmark calibrate`."""

import math
import wave
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import chain, islice

from earmark.audio.decoding import Samples, SilentAudioError
from earmark.audio.sources import streams, without_repeats
from earmark.cli.options import DEVICE_HELP, add_channel_option
from earmark.cli.printing import ProgressLine, described_room
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import replacing
from earmark.device.formats.keyword import Keyword
from earmark.device.host.channels import only_channel
from earmark.device.host.chunks import as_pcm
from earmark.device.host.microphone import READ_S, microphone_format, microphone_samples
from earmark.device.stages.features import SAMPLE_RATE
from earmark.trainer.enrol.keyword_folder import KeywordFolder, new_path
from earmark.trainer.enrol.material import ROOM, read_settings
from earmark.trainer.enrol.room_fit import MIN_MINUTES, fit_room

MAX_MINUTES = 24 * 60


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("keyword", metavar="F.kws")
    add("audio", nargs="*", metavar="AUDIO", help="files or folders that do not hold the keyword")
    add("--mic", type=float, metavar="MINUTES", help="listen to the microphone for this long")
    add("--device", metavar="MIC", help=DEVICE_HELP)
    add("--keep", action="store_true", help="keep the audio in the keyword's folder, for enrolling again")
    add("--reset", action="store_true", help="go back to the base's calibration")
    add_channel_option(parser)


def _heard(args: Namespace, copy: wave.Wave_write | None) -> Iterator[Samples]:
    count, progress, any_sound = math.ceil(60 * args.mic / READ_S) + 1, ProgressLine(), False
    with closing(microphone_samples(args.device)) as blocks:
        for number, block in enumerate(islice(blocks, count), 1):
            progress("listening; live as usual, but do not say the keyword", number / count)
            any_sound = any_sound or bool(block.any())
            if copy:
                copy.writeframesraw(as_pcm(block))
            yield block
    if not any_sound:
        raise SilentAudioError("the microphone gave only zeros; check that it is not muted")


def _fitted(args: Namespace, folder: KeywordFolder, keyword: Keyword) -> Keyword:
    audio = streams(without_repeats([*folder.kept(ROOM), *args.audio]), SAMPLE_RATE, "recording")
    with ExitStack() as stack:
        if args.mic is not None:
            if not MIN_MINUTES <= args.mic <= MAX_MINUTES:
                raise EarmarkError(f"--mic takes {MIN_MINUTES} to {MAX_MINUTES} minutes; 30 or more work best")
            microphone_format(device=args.device)
            copy = None
            if args.keep:
                file = stack.enter_context(replacing(new_path(folder.path / ROOM, "microphone", ".wav")))
                copy = stack.enter_context(wave.open(file, "wb"))
                copy.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            audio = chain(audio, [("the microphone", _heard(args, copy))])
        room = fit_room(keyword, audio)
    if args.keep:
        folder.add(ROOM, without_repeats(args.audio))
        print(f"The audio is kept in {folder.path / ROOM}.")
    print(f"The dial is now {described_room(room)}.")
    return keyword.in_room(room)


def run(args: Namespace) -> int:
    folder, name = KeywordFolder(args.keyword), Keyword.load(args.keyword).name
    with folder.claimed(name), only_channel(args.channel or read_settings(folder.path)[0].channel):
        return _run(args, folder)


def _run(args: Namespace, folder: KeywordFolder) -> int:
    before, has_audio = Keyword.load(args.keyword), bool(args.audio or args.mic is not None)
    if args.reset and has_audio:
        raise EarmarkError("--reset takes no audio; leave out one or the other")
    if args.reset and folder.kept(ROOM):
        raise EarmarkError(f"{folder.path / ROOM}: would calibrate it again; move it away first")
    if not (args.reset or has_audio or folder.kept(ROOM)):
        raise EarmarkError(f"{args.keyword}: there is no audio to calibrate on; give AUDIO, or --mic MINUTES")
    after = before.in_room(None) if args.reset else _fitted(args, folder, before)
    after.save(args.keyword)
    print(
        f"Catching nine in ten noisy copies of the takes costs {after.false_alarms_per_hour:.2g} false alarms an hour; "
        f"it was {before.false_alarms_per_hour:.2g}.\nWrote {args.keyword}."
    )
    return 0
