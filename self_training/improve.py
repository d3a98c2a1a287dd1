"""`improve`: label what is like a keyword in unlabelled audio, and learn the keyword again from that."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from earmark.audio.sources import Source, Sources, audio_files, digest, each_source, streams
from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError, check_choice
from earmark.device.formats.files import StrPath
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import loaded
from earmark.device.host.channels import only_channel
from earmark.device.stages.features import SAMPLE_RATE
from earmark.self_training.check import Check, check_by_leaving_out, check_on
from earmark.self_training.clips import Block, Judgement, Labelled, blocks
from earmark.self_training.ensemble.classifier import SegmentClassifier
from earmark.self_training.labels import label_candidates
from earmark.self_training.lessons import Learner
from earmark.self_training.matches import candidates, encode_blocks
from earmark.self_training.review import Review, read_clip
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.enrolment import with_settings
from earmark.trainer.enrol.material import Material, Settings, Voices, gather
from earmark.trainer.enrol.room_fit import calibrate
from earmark.trainer.progress import Progress, quietly
from earmark.trainer.takes.reading import read_takes

METHODS, VOTES = ("aligned", "ensemble"), ("majority", "weighted")

_log = logging.getLogger("earmark")


class Improvement(NamedTuple):
    keyword: Keyword
    """Equal to the given one, if there was nothing to learn."""
    changed: bool
    clips: list[Labelled]
    new_clips: int
    check: Check | None
    classifier: SegmentClassifier | None


def is_under(path: StrPath, folder: StrPath) -> bool:
    return Path(path).resolve().is_relative_to(Path(folder).resolve())


def _paths(sources: Iterable[Source]) -> list[StrPath]:
    return [source for source in sources if isinstance(source, str | os.PathLike)]


def _content(file: Path) -> bytes | Path:
    """Equal for copies of a file. A pipe can be read only once, and the decoder names what cannot be read at all."""
    return digest(file) if file.is_file() and os.access(file, os.R_OK) else file


def _unheard(unlabelled: Sources, known: Iterable[Source], review: StrPath | None) -> list[Source]:
    """A folder may also hold copies, the takes and the clips, none of which must be found as if it were new."""
    seen = {_content(file) for path in _paths(known) for file in audio_files(path)}
    found: list[Source] = []
    for source in each_source(unlabelled):
        if not isinstance(source, str | os.PathLike):
            found.append(source)
            continue
        if not os.path.exists(source):
            raise EarmarkError(f"{source}: there is no such file or folder; check the path")
        for file in audio_files(source):
            if not (review and is_under(file, review)) and (content := _content(file)) not in seen:
                seen.add(content)
                found.append(file)
    if not found:
        raise EarmarkError("there is no unlabelled audio apart from the takes and clips; give other recordings")
    return found


class _Audio:
    """The unlabelled audio, which can be read more than once. What cannot be decoded is named once, and passed over."""

    def __init__(self, sources: list[Source], rate: int, progress: Progress) -> None:
        self._sources, self._rate, self._progress = sources, rate, progress
        self._complaints: set[str] = set()

    def blocks(self) -> Iterator[Block]:
        any_read = False
        for number, (label, pieces) in enumerate(streams(self._sources, self._rate, "recording")):
            try:
                for block in blocks(label, pieces):
                    any_read = True
                    self._progress("searching", number / len(self._sources), f"{label}, minute {block.start_s // 60}")
                    yield block
            except EarmarkError as error:
                if not any_read and number == len(self._sources) - 1:
                    raise
                if str(error) not in self._complaints:
                    _log.warning("%s", error)
                    self._complaints.add(str(error))
        self._progress("searching", 1)


def _in_room(keyword: Keyword, room: list[Source], rate: int) -> Keyword:
    """Its fit to the room is made again, unless that rested on more audio than was kept."""
    refitted = calibrate(keyword, room, sample_rate=rate) if room else keyword
    return keyword if keyword.room and keyword.room.rests_on_more_than(refitted.room) else refitted


def _advise(improvement: Improvement) -> None:
    name, check = improvement.keyword.name, improvement.check
    if not improvement.changed:
        _log.warning("%s: no occurrence was found and no clip was corrected, so the keyword is unchanged", name)
    elif not check:
        _log.warning("%s: with one take none can be held out, so the gain is unknown; give --held-out TAKES", name)
    elif not check.gained:
        _log.warning(
            "%s: the held-out takes show no gain (%d of %d trials missed, and %d before); review the clips, and "
            "compare the two keywords before you switch",
            *(name, check.missed_after, check.trials, check.missed_before),
        )


@checked
def improve(
    keyword: Keyword | StrPath,
    takes: Voices,
    unlabelled: Sources,
    *,
    review: StrPath | None = None,
    negatives: Sources = (),
    room: Sources = (),
    held_out: Sources = (),
    method: str = METHODS[0],
    vote: str = VOTES[0],
    base: Base | StrPath | None = None,
    sample_rate: int = SAMPLE_RATE,
    progress: Progress = quietly,
) -> Improvement:
    """Learn a keyword again, from its takes and from what is found in `unlabelled`.

    It writes only clips, in the folder `review`, where corrections are made. docs/improve.md has the details.
    """
    homes = [] if isinstance(takes, Mapping) else each_source(takes)
    check_review(review, _paths(homes))
    material = with_settings(
        gather(takes if isinstance(takes, Mapping) else homes, negatives, room), Settings(base=base)
    )
    with only_channel(material.settings.channel):
        return improved(loaded(keyword)[0], material, unlabelled, review, held_out, method, vote, sample_rate, progress)


def check_review(review: StrPath | None, takes: Iterable[StrPath]) -> None:
    if review and any(is_under(review, home) for home in takes):
        raise EarmarkError(f"{review}: lies among the takes, so its clips would count as takes; give --review DIR")


def with_kept_lessons(keyword: Keyword, material: Material) -> Keyword:
    """A keyword that was enrolled again, taught once more what `improve` had taught it."""
    clips = [read_clip(file, Judgement(file.parent.name)) for file in map(Path, _paths(material.improved))]
    learner = Learner(keyword, material.settings.base, material, SAMPLE_RATE)
    return _in_room(learner.relearnt(list(learner.lessons(clips))), material.room, SAMPLE_RATE)


def improved(
    given: Keyword,
    material: Material,
    unlabelled: Sources,
    review: StrPath | None,
    held_out: Sources,
    method: str,
    vote: str,
    sample_rate: int,
    progress: Progress,
) -> Improvement:
    check_choice("method", method, METHODS)
    check_choice("vote", vote, VOTES)
    held_out = each_source(held_out)
    known = [
        *(take for own in material.voices.values() for take in own),
        *material.negatives,
        *material.room,
        *material.improved,
        *held_out,
    ]
    audio = _Audio(_unheard(unlabelled, known, review), sample_rate, progress)
    folder = Review(review, given.name) if review else None
    learner = Learner(given, material.settings.base, material, sample_rate)
    tests = read_takes(learner.network.front, held_out, sample_rate) if held_out else []

    corrections = [one for one in folder.clips if one.by_user and one.label != Judgement.UNSURE] if folder else []
    if method == "ensemble":
        # Only this method needs scikit-learn.
        from earmark.self_training.ensemble.labels import label_segments
        from earmark.self_training.ensemble.segments import segments

        clips, classifier = label_segments(learner, lambda: segments(audio.blocks()), corrections, vote == "weighted")
    else:
        found = candidates(learner.network, learner.templates, encode_blocks(learner.network, audio.blocks()))
        clips, classifier = label_candidates(learner, found, corrections), None
    new_clips, clips = (folder.add(clips), folder.clips) if folder else (len(clips), clips)

    lessons = list(learner.lessons(clips))
    keyword, check = learner.relearnt(lessons), None
    if changed := keyword is not given:
        keyword = _in_room(keyword, material.room, sample_rate)
        check = check_on(learner, keyword, tests) if tests else check_by_leaving_out(learner, lessons, progress)
    improvement = Improvement(keyword, changed, clips, new_clips, check, classifier)
    _advise(improvement)
    return improvement
