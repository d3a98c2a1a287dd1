"""`earmark improve`."""

import os
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from earmark.device.errors import EarmarkError
from earmark.device.files import check_output, file_stem
from earmark.device.keyword import KEYWORD_FILE, Keyword
from earmark.printing import ProgressLine
from earmark.search.ensemble_classifier import MAGIC
from earmark.search.improve import VOTES, Improvement, improve, is_under
from earmark.search.improve_clips import Label
from earmark.trainer.keyword_folder import NEGATIVES, ROOM, folder_of, keep, kept


def _same(first: str | Path, second: str | Path) -> bool:
    both_exist = os.path.exists(first) and os.path.exists(second)
    return os.path.samefile(first, second) if both_exist else os.path.realpath(first) == os.path.realpath(second)


def _check_outputs(args: Namespace, review: Path) -> None:
    if _same(args.keyword, args.output):
        raise EarmarkError(f"{args.output}: is the keyword to improve, which is never overwritten; choose another path")
    check_output(args.output, KEYWORD_FILE.magic)
    if any(is_under(review, taken) for taken in (args.output, folder_of(args.output), folder_of(args.keyword))):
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
        for package in ("skl2onnx", "onnxruntime"):
            import_module(package)


def _print(improvement: Improvement, review: Path) -> None:
    if classifier := improvement.classifier:
        print(f"The ensemble is {', '.join(classifier.members)}; its cross-validated F1 is {classifier.f1:.2f}.")
    print("  model-labelled  yours  folder")
    for label in Label:
        by_user = [one.by_user for one in improvement.clips if one.label == label]
        print(f"  {by_user.count(False):14}  {by_user.count(True):5}  {review / label}")
    print(f"New clips: {improvement.new_clips}. To correct one, move it to another folder or delete it, and run again.")
    if check := improvement.check:
        print(
            f"Of {check.trials} trials on held-out takes and noisy copies of them, {check.missed_before} were missed "
            f"before and {check.missed_after} now."
        )


def run(args: Namespace) -> int:
    keyword = Keyword.load(args.keyword)
    review = Path(args.review or Path(args.output).parent / f"{file_stem(keyword.name)}-review")
    _check_outputs(args, review)
    negatives = [*kept(args.keyword, NEGATIVES), *args.negatives]
    room = [folder_of(args.keyword) / ROOM] if kept(args.keyword, ROOM) else []
    improvement = improve(
        keyword,
        args.takes,
        args.unlabelled,
        review=review,
        negatives=[*negatives, *kept(args.output, NEGATIVES)],
        room=room,
        held_out=args.held_out,
        method=args.method,
        vote=args.vote or VOTES[0],
        base=args.base,
        progress=ProgressLine(),
    )
    _print(improvement, review)
    if args.classifier and improvement.classifier:
        improvement.classifier.save(args.classifier)
        print(f"Wrote {args.classifier}.")
    if negatives and (copied := keep(args.output, NEGATIVES, negatives)):
        print(f"Copied {copied} into {folder_of(args.output) / NEGATIVES}, where the next enrolment will find them.")
    improvement.keyword.save(args.output)
    print(f"Wrote {args.output}.")
    return 0
