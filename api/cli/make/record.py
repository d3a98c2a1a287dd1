"""`earmark record`."""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from pathlib import Path

from earmark.audio.decoding import Samples
from earmark.audio.sources import files_under
from earmark.cli.make.saving import save, settled
from earmark.cli.options import BASE_HELP, DEVICE_HELP, add_channel_option, positive
from earmark.cli.printing import print_detection
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import file_stem, wav_bytes, write_bytes
from earmark.device.formats.keyword import MAX_TEMPLATES, Keyword, check_name
from earmark.device.host.chunks import as_pcm
from earmark.device.host.microphone import Device, microphone_format, microphone_samples
from earmark.device.stages.features import SAMPLE_RATE, FrontEnd
from earmark.spotting.listening import listen
from earmark.spotting.spotter import Spotter
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.enrolment import enrolled
from earmark.trainer.enrol.keyword_folder import KeywordFolder, new_path
from earmark.trainer.enrol.material import KEPT_KINDS, TAKES, Settings, gather
from earmark.trainer.takes.endpoints import Endpointer, NothingHeardError
from earmark.trainer.takes.reading import MAX_TAKES, Recording, speech_level, utterances

TRIES, ROUNDS = 4, 3
METER_WIDTH, METER_DB = 40, 70


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="what detections will be called")
    add("--output", metavar="F.kws", help="default: named after NAME. The takes are kept in the folder F")
    add("--takes", type=positive, default=5, metavar="N", help="how many to record (default 5)")
    add("--person", metavar="WHO", help="keep them in this subfolder, as one of up to four voices")
    add("--device", metavar="MIC", help=DEVICE_HELP)
    add("--base", metavar="BASE", help=BASE_HELP)
    add_channel_option(parser)


def _meter(level_db: float) -> None:
    if sys.stdout.isatty():
        filled = round(METER_WIDTH * min(max(1 + level_db / METER_DB, 0), 1))
        print(f"  [{'#' * filled:{METER_WIDTH}}] {level_db:4.0f} dB", end="\r", flush=True)


def _say(text: str) -> None:
    print(text.ljust(METER_WIDTH + 12) if sys.stdout.isatty() else text, flush=True)


def _good_take(endpointer: Endpointer, prompt: str) -> Samples:
    for attempt in range(1, TRIES + 1):
        _say(prompt)
        try:
            heard = endpointer.take()
        except NothingHeardError as error:
            complaint = str(error)
        else:
            try:
                take = Recording("That take", heard)
                if len(utterances(take, speech_level(FrontEnd(), take, may_clip=attempt == TRIES))) == 1:
                    return heard
                complaint = "That take: holds more than one thing; say the keyword once, and then wait"
            except EarmarkError as error:
                complaint = str(error)
        _say(f"  {complaint}.")
    raise EarmarkError(f"no usable take in {TRIES} tries: {complaint}")


def _record(name: str, count: int, folder: Path, device: Device) -> list[Path]:
    """Each take is saved as soon as it is good."""
    paths = []
    with closing(microphone_samples(device)) as blocks:
        endpointer = Endpointer(blocks, _meter)
        for number in range(1, count + 1):
            take = _good_take(endpointer, f'Take {number} of {count}: say "{name}".')
            paths.append(new_path(folder, "take", ".wav"))
            write_bytes(paths[-1], wav_bytes(as_pcm(take), SAMPLE_RATE))
            _say(f"  Kept {paths[-1]}.")
    return paths


def _place(person: str | None, folder: KeywordFolder) -> Path:
    """The folder for the new takes. Earlier ones stay, and are learnt from too."""
    home, person = folder.path, file_stem(person) if person else ""
    if person.lower() in (TAKES, *KEPT_KINDS):
        raise EarmarkError(f"{person}: is the name of one of the keyword's own folders; choose another")
    voices = {who: own for who, own in gather(home).voices.items() if own} if files_under(home) else {}
    if person not in voices and len(voices) >= MAX_TEMPLATES:
        raise EarmarkError(f"{home}: has takes by {MAX_TEMPLATES} people already; use another name, or delete one")
    if person in voices:
        _say(f"Adding to the {len(voices[person])} takes in {home / person}. To start afresh, delete them first.")
    return home / person


def _made(args: Namespace, folder: KeywordFolder, earlier: Keyword | None) -> Keyword:
    microphone_format(device=args.device)
    if args.base not in (None, "bundled"):
        Base.load(args.base)
    place, wanted, recorded = _place(args.person, folder), args.takes, set[Path]()
    for rounds_left in reversed(range(ROUNDS)):
        recorded.update(_record(args.name, wanted, place, args.device))
        _say("Enrolling...")
        material = settled(folder, folder.material([]), earlier, Settings(base=args.base))
        made = next(enrolled({args.name: material}))
        unused = [take.source for take in made.keyword.takes if not take.used]
        strays = {path for path in recorded if str(path) in unused}
        if not (wanted := len(strays)) or not rounds_left:
            break
        for stray in strays:
            stray.unlink()
    return save(folder, made, material, earlier)


def _try(keyword: Keyword, device: Device) -> None:
    with suppress(KeyboardInterrupt, EOFError):
        if input("Try it now? [Y/n] ").strip().lower() in ("", "y", "yes"):
            rate, channels = microphone_format(device=device)
            spotter = Spotter(keyword, sample_rate=rate, channels=channels)
            _say(f'Say "{keyword.name}". Ctrl-C stops.')
            for detection in listen(spotter, device=device):
                print_detection(spotter, detection, as_json=False)
    print()


def run(args: Namespace) -> int:
    check_name(args.name)
    if args.takes > MAX_TAKES:
        raise EarmarkError(f"enrolment uses at most {MAX_TAKES} takes of one voice; ask for fewer")
    output = Path(args.output or f"{file_stem(args.name)}.kws")
    with (folder := KeywordFolder(output)).claimed(args.name) as earlier:
        keyword = _made(args, folder, earlier)
    if sys.stdin and sys.stdin.isatty():
        _try(keyword, args.device)
    device = [] if args.device is None else ["--device", args.device]
    print(f"To use it: {shlex.join(['earmark', 'listen', '--keyword', str(output), *device])} --run COMMAND")
    return 0
