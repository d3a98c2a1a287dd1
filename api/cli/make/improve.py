"""`earmark improve`."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from earmark.audio.sources import Source
from earmark.cli.make.saving import print_saved, settled
from earmark.cli.options import add_channel_option
from earmark.cli.printing import ProgressLine
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import check_output, file_stem
from earmark.device.formats.keyword import Keyword
from earmark.device.host.channels import only_channel
from earmark.device.stages.features import SAMPLE_RATE
from earmark.self_training.clips import Judgement
from earmark.self_training.ensemble.classifier import MAGIC
from earmark.self_training.improve import VOTES, Improvement, check_review, improved, is_under
from earmark.trainer.enrol.keyword_folder import KeywordFolder
from earmark.trainer.enrol.material import NEGATIVES, Settings


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add("keyword", metavar="F.kws", help="it is never changed")
    add("takes", nargs="+", metavar="TAKES", help="what it was enrolled from")
    add("--unlabelled", **several, required=True, metavar="AUDIO", help="files or folders, of any length")
    add("--output", required=True, metavar="G.kws")
    add("--review", metavar="DIR", help="where clips are left and corrected (default: NAME-review, beside G.kws)")
    add("--negatives", **several, metavar="AUDIO", help="audio that must not trigger it, besides what is kept")
    add("--held-out", **several, metavar="TAKES", help="other takes to check the gain on (default: its own, in turn)")
    add("--base", metavar="BASE", help="the base that it was enrolled on (default: the bundled one)")
    add("--method", choices=("aligned", "ensemble"), default="aligned", help="ensemble is the published system")
    add("--vote", choices=("majority", "weighted"), help="the ensemble's: by majority (default), or weighted by F1")
    add("--classifier", metavar="F.onnx", help="also write the ensemble's retrained classifier")
    add_channel_option(parser)


def _same(first: str | Path, second: str | Path) -> bool:
    both_exist = os.path.exists(first) and os.path.exists(second)
    return os.path.samefile(first, second) if both_exist else os.path.realpath(first) == os.path.realpath(second)


def _check_outputs(args: Namespace, review: Path) -> None:
    if _same(args.keyword, args.output):
        raise EarmarkError(f"{args.output}: is the keyword to improve, which is never overwritten; choose another path")
    folders = (KeywordFolder(file).path for file in (args.output, args.keyword))
    if any(is_under(review, taken) for taken in (args.output, *folders)):
        raise EarmarkError(
            f"{review}: would be taken for a keyword or its takes; choose another folder for clips with --review"
        )
    if args.method != "ensemble" and (args.classifier or args.vote):
        raise EarmarkError("only the ensemble takes --classifier and --vote; give --method ensemble, or leave them out")
    if args.classifier:
        if _same(args.classifier, args.output):
            raise EarmarkError(f"{args.classifier}: is also --output; choose another path for the classifier")
        check_output(args.classifier, MAGIC)
        # If one is missing, that is said before the long work.
        for package in ("earmark.export.backends.onnx_backend", "skl2onnx"):
            import_module(package)


def _print(improvement: Improvement, review: Path) -> None:
    if classifier := improvement.classifier:
        print(f"The ensemble is {', '.join(classifier.members)}; its cross-validated F1 is {classifier.f1:.2f}.")
    print("  model-labelled  yours  folder")
    for label in Judgement:
        by_user = [one.by_user for one in improvement.clips if one.label == label]
        print(f"  {by_user.count(False):14}  {by_user.count(True):5}  {review / label}")
    print(f"New clips: {improvement.new_clips}. To correct one, move it to another folder or delete it, and run again.")
    if check := improvement.check:
        print(
            f"Of {check.trials} trials on held-out takes and noisy copies of them, {check.missed_before} were missed "
            f"before and {check.missed_after} now."
        )


def run(args: Namespace) -> int:
    keyword, source, target = Keyword.load(args.keyword), KeywordFolder(args.keyword), KeywordFolder(args.output)
    review = Path(args.review or Path(args.output).parent / f"{file_stem(keyword.name)}-review")
    _check_outputs(args, review)
    check_review(review, args.takes)
    with target.claimed(keyword.name):
        material = source.material(args.takes, [*args.negatives, *target.kept(NEGATIVES)])
        material = settled(source, material, keyword, Settings(base=args.base))
        options = review, args.held_out, args.method, args.vote or VOTES[0], SAMPLE_RATE, ProgressLine()
        with only_channel(material.settings.channel):
            improvement = improved(keyword, material, args.unlabelled, *options)
        _print(improvement, review)
        if args.classifier and improvement.classifier:
            improvement.classifier.save(args.classifier)
            print(f"Wrote {args.classifier}.")
        if improvement.changed:
            lessons: list[Source] = [one.clip.source for one in improvement.clips if one.label != Judgement.UNSURE]
            material = replace(material, improved=lessons)
        copied = target.keep(material)
        improvement.keyword.save(args.output)
    print_saved(target, copied)
    return 0
