"""`earmark enroll`, for one keyword, a set, or again for a folder of them."""

import logging
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from earmark.audio.sources import files_under
from earmark.cli.make.saving import save, settled
from earmark.cli.options import BASE_HELP, add_channel_option, add_method_option, positive
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath, file_stem
from earmark.device.formats.keyword import Keyword, check_name
from earmark.device.host.assembly import keyword_files
from earmark.trainer.enrol.enrolment import check_set, enrolled
from earmark.trainer.enrol.keyword_folder import KeywordFolder, held_keyword
from earmark.trainer.enrol.material import NEGATIVES, SETTINGS_FILE, Material, Settings, as_a_set

type Jobs = dict[str, tuple[KeywordFolder, Sequence[StrPath]]]
"""Each keyword's place and takes."""


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="what detections will be called")
    add("takes", nargs="*", metavar="TAKES", help="untrimmed files or folders (default: those kept in the folder F)")
    add("--set", metavar="DIR", help="in place of NAME and TAKES: a folder a keyword, each learnt against the others")
    add("--again", metavar="DIR", help="in place of NAME and TAKES: each keyword in a folder, from its kept takes")
    add("--output", metavar="F.kws", help="default: named after NAME. With --set a folder, by default DIR")
    add("--negatives", nargs="+", action="extend", default=[], metavar="AUDIO", help="audio that must not trigger it")
    add("--base", metavar="BASE", help=BASE_HELP)
    add("--in-sentences", action=BooleanOptionalAction, help="learn it for being said amid other words")
    add_method_option(parser)
    sentences = "histogram: sentences that hold the keyword, one a file (default: the takes set into other speech)"
    add("--positive-sentences", nargs="+", action="extend", default=[], metavar="AUDIO", help=sentences)
    add("--parts", type=positive, metavar="N", help="histogram: this many ordered histograms a word (default 1)")
    add("--kernel", choices=["chi-square", "linear", "rbf"], help="histogram: the word SVMs' (default chi-square)")
    add_channel_option(parser)


def _set(args: Namespace) -> Jobs:
    if args.positive_sentences:
        raise EarmarkError("--positive-sentences are of one keyword; leave them out, or enrol without --set")
    root, target = Path(args.set), Path(args.output or args.set)
    if not root.is_dir():
        raise EarmarkError(f"{root}: is not a folder; give one that holds a folder for each keyword")
    if (root / SETTINGS_FILE).exists():
        raise EarmarkError(f"{root}: is one keyword's own, and holds no folder of takes; give the folder above it")
    folders = sorted(path for path in root.iterdir() if path.is_dir() and path.name[0] != "." and files_under(path))
    args.negatives = [*(path for path in folders if path.name.lower() == NEGATIVES), *args.negatives]
    jobs: Jobs = {}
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


def _again(args: Namespace) -> None:
    """Each by itself, so that one whose takes are gone does not hold up the rest."""
    if args.output or args.positive_sentences:
        raise EarmarkError("--again rewrites each keyword where it is; leave out --output and --positive-sentences")
    if not (files := keyword_files(args.again)):
        raise EarmarkError(f"{args.again}: is not a folder that holds .kws files; give the one that has your keywords")
    failed = 0
    for file in files:
        try:
            if not files_under((folder := KeywordFolder(file)).path):
                raise EarmarkError(f"its takes were not kept; put them in {folder.path}, or record it again")
            _enrol({Keyword.load(file).name: (folder, [])}, args)
        except EarmarkError as error:
            logging.getLogger("earmark").warning("%s is left as it was: %s", file, error)
            failed += 1
    if failed:
        raise EarmarkError(f"{args.again}: {failed} of {len(files)} keywords were not enrolled again; see above")


def run(args: Namespace) -> int:
    if [args.name, args.set or None, args.again or None].count(None) != 2:
        args.usage_error("give either NAME and its TAKES, or --set DIR, or --again DIR")
    if args.again:
        _again(args)
    elif args.set:
        _enrol(_set(args), args)
    else:
        check_name(args.name)
        _enrol({args.name: (KeywordFolder(args.output or f"{file_stem(args.name)}.kws"), args.takes)}, args)
    return 0


def _enrol(jobs: Jobs, args: Namespace) -> None:
    given = Settings(args.method, args.base, args.in_sentences, args.parts, args.kernel)
    with ExitStack() as stack:
        earlier, materials = dict[str, Keyword | None](), dict[str, Material]()
        for name, (folder, takes) in jobs.items():
            earlier[name] = stack.enter_context(folder.claimed(name))
            material = folder.material(takes, args.negatives, args.positive_sentences)
            materials[name] = settled(folder, material, earlier[name], given, bool(args.positive_sentences))
        materials = as_a_set(materials) if args.set else materials
        for name, made in zip(jobs, list(enrolled(materials)), strict=True):
            save(jobs[name][0], made, materials[name], earlier[name])
