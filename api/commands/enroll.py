"""`earmark enroll`, for one keyword or a set."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from earmark.device.channels import only_channel
from earmark.device.errors import EarmarkError
from earmark.device.files import StrPath, file_stem
from earmark.device.keyword import Keyword, check_name
from earmark.printing import print_enrolled
from earmark.trainer.audio import files_under
from earmark.trainer.enrolment import Enrolled, check_set, enrolled, fires_on, with_settings
from earmark.trainer.keyword_folder import KeywordFolder, held_keyword
from earmark.trainer.material import NEGATIVES, SETTINGS_FILE, Material, Settings, as_a_set


def settled(
    folder: KeywordFolder, material: Material, earlier: Keyword | None, given: Settings, has_sentences: bool = False
) -> Material:
    """Where the folder has no settings, the earlier keyword itself tells them."""
    if earlier and not (folder.path / SETTINGS_FILE).exists():
        layout = earlier.header().get("layout", {})
        own = Settings(
            earlier.method if layout else None,
            None,
            earlier.in_sentences or None,
            *map(layout.get, ("parts", "kernel")),
        )
        material = replace(material, settings=material.settings.over(own))
    return with_settings(material, given, has_sentences)


def _with_earlier_room(made: Enrolled, earlier: Keyword | None) -> Keyword:
    """A correction whose audio was not kept holds only for the same word on the same base, and must not deafen it."""
    keyword, takes = made
    if not (earlier and earlier.room and earlier.room.hours > 1.01 * (keyword.room.hours if keyword.room else 0)):
        return keyword
    corrected, heard = keyword.in_room(earlier.room), fires_on(keyword, takes)
    if earlier.model.id == keyword.model.id and all(fires_on(one, takes)[heard].all() for one in (earlier, corrected)):
        return corrected
    print("The earlier calibration does not fit this keyword, and was dropped; run `earmark calibrate` again.")
    return keyword


def save(folder: KeywordFolder, made: Enrolled, material: Material, earlier: Keyword | None) -> Keyword:
    if material.improved and not made.keyword.classifier:
        from earmark.search.improve import with_kept_lessons

        with only_channel(material.settings.channel):
            made = made._replace(keyword=with_kept_lessons(made.keyword, material))
    keyword, copied = _with_earlier_room(made, earlier), folder.keep(material)
    keyword.save(folder.file)
    print_enrolled(keyword)
    print_saved(folder, copied)
    return keyword


def print_saved(folder: KeywordFolder, copied: int) -> None:
    if copied:
        print(f"Copied {copied} into {folder.path}, where the next enrolment will find them.")
    print(f"Wrote {folder.file}.")


def _set(args: Namespace) -> dict[str, tuple[KeywordFolder, Sequence[StrPath]]]:
    """Each keyword's place and takes."""
    if args.positive_sentences:
        raise EarmarkError("--positive-sentences are of one keyword; leave them out, or enrol without --set")
    root, target = Path(args.set), Path(args.output or args.set)
    if not root.is_dir():
        raise EarmarkError(f"{root}: is not a folder; give one that holds a folder for each keyword")
    folders = sorted(path for path in root.iterdir() if path.is_dir() and path.name[0] != "." and files_under(path))
    args.negatives = [*(path for path in folders if path.name.lower() == NEGATIVES), *args.negatives]
    jobs: dict[str, tuple[KeywordFolder, Sequence[StrPath]]] = {}
    for folder in (path for path in folders if path.name.lower() != NEGATIVES and path.resolve() != target.resolve()):
        output = target / f"{folder.name}.kws"
        # A name that no folder can have lives on in the keyword that `record` wrote.
        earlier = held_keyword(root / output.name)
        if (name := earlier.name if earlier else folder.name) in jobs:
            raise EarmarkError(f'{output}: is called "{name}" like {jobs[name][0].file}; delete one of the two')
        jobs[name] = KeywordFolder(output), [folder]
    if not jobs:
        raise EarmarkError(f"{root}: holds no folder of takes; make one for each keyword")
    check_set(len(jobs))
    target.mkdir(exist_ok=True)
    return jobs


def run(args: Namespace) -> int:
    given = Settings(args.method, args.base, args.in_sentences, args.parts, args.kernel)
    with ExitStack() as stack:
        if args.set:
            jobs = _set(args)
        else:
            check_name(args.name)
            jobs = {args.name: (KeywordFolder(args.output or f"{file_stem(args.name)}.kws"), args.takes)}
        earlier, materials = dict[str, Keyword | None](), dict[str, Material]()
        for name, (folder, takes) in jobs.items():
            earlier[name] = stack.enter_context(folder.claimed(name))
            material = folder.material(takes, args.negatives, args.positive_sentences)
            materials[name] = settled(folder, material, earlier[name], given, bool(args.positive_sentences))
        materials = as_a_set(materials) if args.set else materials
        for name, made in zip(jobs, list(enrolled(materials)), strict=True):
            save(jobs[name][0], made, materials[name], earlier[name])
    return 0
