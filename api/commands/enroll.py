"""`earmark enroll`, for one keyword or a set."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from earmark.device.errors import EarmarkError
from earmark.device.files import StrPath, check_output
from earmark.device.keyword import KEYWORD_FILE, Keyword
from earmark.printing import print_enrolled
from earmark.trainer.audio import files_under
from earmark.trainer.enrolment import enroll, enroll_set
from earmark.trainer.keyword_folder import NEGATIVES, ROOM, folder_of, keep, kept


def _earlier(path: StrPath) -> Keyword | None:
    with suppress(EarmarkError):
        return Keyword.load(path)
    return None


def save(keyword: Keyword, path: StrPath, negatives: Sequence[StrPath] = ()) -> Keyword:
    """Keep new negatives for next time, and carry over a calibration whose audio was not kept."""
    earlier = _earlier(path)
    room = earlier.room if earlier and (earlier.name, earlier.method) == (keyword.name, keyword.method) else None
    if room and room.hours > 1.01 * (keyword.room.hours if keyword.room else 0):
        keyword = keyword.in_room(room)
    copied = keep(path, NEGATIVES, negatives) if negatives else 0
    keyword.save(path)
    print_enrolled(keyword)
    if copied:
        print(f"Copied {copied} into {folder_of(path) / NEGATIVES}, where the next enrolment will find them.")
    print(f"Wrote {path}.")
    return keyword


def _with_kept(takes: Sequence[StrPath], output: StrPath) -> list[StrPath]:
    return [*takes, *(folder_of(output) / kind for kind in (NEGATIVES, ROOM) if kept(output, kind))]


def _options(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("base", "in_sentences", "method", "parts", "kernel")}


def _set(args: Namespace) -> None:
    if args.positive_sentences:
        raise EarmarkError("--positive-sentences are of one keyword; leave them out, or enrol without --set")
    root, target = Path(args.set), Path(args.output or args.set)
    if not root.is_dir():
        raise EarmarkError(f"{root}: is not a folder; give one that holds a folder for each keyword")
    folders = sorted(path for path in root.iterdir() if path.is_dir() and path.name[0] != "." and files_under(path))
    shared = [path for path in folders if path.name.lower() == NEGATIVES]
    outputs: dict[str, Path] = {}
    takes = {}
    for folder in (path for path in folders if path not in shared):
        output = target / f"{folder.name}.kws"
        # A name that no folder can have lives on in the keyword that `record` wrote.
        earlier = _earlier(output) or _earlier(root / output.name)
        if (name := earlier.name if earlier else folder.name) in outputs:
            raise EarmarkError(f'{output}: is called "{name}" like {outputs[name]}; delete one of the two')
        outputs[name], takes[name] = output, _with_kept([folder], output)
    if not outputs:
        raise EarmarkError(f"{root}: holds no folder of takes; make one for each keyword")
    for output in outputs.values() if target.exists() else [target]:
        check_output(output, KEYWORD_FILE.magic)
    keywords = enroll_set(takes, negatives=[*shared, *args.negatives], **_options(args))
    target.mkdir(exist_ok=True)
    for keyword in keywords:
        save(keyword, outputs[keyword.name], args.negatives)


def run(args: Namespace) -> int:
    if args.set:
        _set(args)
    else:
        check_output(args.output, KEYWORD_FILE.magic)
        takes, sentences = _with_kept(args.takes, args.output), args.positive_sentences or None
        keyword = enroll(args.name, takes, negatives=args.negatives, positive_sentences=sentences, **_options(args))
        save(keyword, args.output, args.negatives)
    return 0
