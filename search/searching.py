"""Finding every place where a word is said, from spoken examples."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import Paths, StrPath
from earmark.device.formats.keyword import Keyword
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import NEVER, Array
from earmark.search.hits import Found, Hit, ranked
from earmark.search.index.contents import Index, check_method, is_index
from earmark.search.index.indexing import OnFault, paths_to_search, recordings_in, update, warn
from earmark.search.index.shards import IndexedFile
from earmark.search.index.workers import Workers, workers
from earmark.search.matching import embeddings, posteriorgram
from earmark.search.matching.examples import COMBINATIONS
from earmark.search.matching.matcher import Matcher, matcher_for
from earmark.search.matching.search_method import SearchMethod
from earmark.search.queries import Queries, Spoken, as_span, check_keyword, each_query, examples_of, read_queries
from earmark.trainer.base.base_file import Base
from earmark.trainer.progress import Progress, quietly

FALSE_HITS, LOWEST_CUT = 0.1, 0.5
"""The default cut expects this many in the whole archive. One voice in one room gives more than the base's speech, so
a short archive has a floor."""
MAX_FEEDBACK = 10
TASKS, TASK_SHARDS = 64, 16


def default_min_score(hours: float) -> float:
    return max(math.log10(hours / FALSE_HITS), LOWEST_CUT)


@dataclass(frozen=True)
class _Settings:
    top: int | None
    min_score: float | None
    distance: str | None
    combine: str
    feedback: int
    passes: int | None
    prune: bool

    def __post_init__(self) -> None:
        for holds, remedy in (
            (self.top is None or self.top >= 1, "top must be 1 or more"),
            (self.min_score is None or not math.isnan(self.min_score), "the least score must be a number"),
            (
                self.distance in (None, *posteriorgram.DISTANCES),
                f"the distances are {', '.join(posteriorgram.DISTANCES)}",
            ),
            (self.combine in COMBINATIONS, f"the ways to combine examples are {', '.join(COMBINATIONS)}"),
            (0 <= self.feedback <= MAX_FEEDBACK, f"feedback takes 0 to {MAX_FEEDBACK} hits"),
            (self.passes in (None, 1, 2), "a search has 1 or 2 passes"),
        ):
            if not holds:
                raise EarmarkError(f"{remedy}; choose again")


@dataclass(frozen=True)
class _Search:
    """Of one index. Scores are in one unit, so the hits of several can be ranked together."""

    index: Index
    stale: frozenset[str]
    method: SearchMethod
    settings: _Settings
    min_score: float
    pool: Workers
    progress: Progress

    def _scanned(self, matcher: Matcher, top: int | None, with_frames: bool) -> list[Found]:
        shards, found = self.index.shards, list[Found]()
        size = min(len(shards) // TASKS + 1, TASK_SHARDS)
        tasks = [shards[at : at + size] for at in range(0, len(shards), size)]
        scan = partial(matcher.scan, min_score=self.min_score, top=top, with_frames=with_frames)
        for done, more in enumerate(self.pool.run(scan, tasks, threads=True), 1):
            found += more
            found = ranked(found, top) if top else found
            self.progress("searching", done / len(tasks))
        return ranked(found, top)

    def _best(self, examples: list[Array], unlike: list[Array], top: int | None, with_frames: bool) -> list[Found]:
        settings = self.settings
        matcher = matcher_for(self.method, examples, unlike, settings.combine, settings.passes, settings.prune)
        found = self._scanned(matcher := replace(matcher, stale=self.stale), top, with_frames)
        if top and len(found) < top and self.min_score == NEVER:
            return self._scanned(replace(matcher, floors=(NEVER, NEVER)), top, with_frames)
        return found

    def run(self, wanted: list[Spoken | Keyword], unwanted: list[Spoken | Keyword], spans: list[Hit]) -> list[Found]:
        examples, unlike = examples_of(wanted, self.method), examples_of(unwanted, self.method)
        fed = list[Found]()
        if feedback := self.settings.feedback:
            first = self._best(examples, unlike, feedback + len(spans), with_frames=True)
            fed = [one for one in first if not any(map(one.hit.overlaps, spans))][:feedback]
        found = self._best([*examples, *(one.frames for one in fed)], unlike, self.settings.top, with_frames=False)
        # A hit that was fed back now matches itself, which is no evidence. It keeps its first score.
        return fed + [one for one in found if not any(one.hit.overlaps(other.hit) for other in fed)]


def _indexes(paths: Iterable[StrPath], method: str | None, base: Base | None) -> Iterator[Index]:
    for index in map(Index.load, paths):
        index.check_made_with(method, base)
        if not index.finished:
            raise EarmarkError(f"{index.folder}: the index is not finished; run `earmark index` again to go on with it")
        yield index


def _changed(index: Index) -> dict[IndexedFile, Path]:
    """Its recordings that have changed since, as they are now."""
    now = ((recording, IndexedFile.at(recording.file)) for recording in index.recordings)
    changed = {found: Path(found.file) for recording, found in now if found and found != recording}
    for recording in changed:
        warn(f"{recording.file}: has changed since it was indexed; run `earmark index` again")
    return changed


@checked
def search_audio(
    archive: Paths,
    queries: Queries,
    *,
    top: int | None = None,
    min_score: float | None = None,
    method: str | None = None,
    distance: str | None = None,
    combine: str = COMBINATIONS[0],
    unlike: Queries = (),
    feedback: int = 0,
    passes: int | None = None,
    prune: bool = True,
    base: Base | StrPath | None = None,
    sample_rate: int = SAMPLE_RATE,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = quietly,
    on_fault: OnFault = warn,
) -> list[Hit]:
    """Where a word is said in files, folders and indexes, best first. docs/search.md explains the options.

    Each query is an example of the same word: a recording, a span such as "talk.mp3@12.3-13.0", a Hit or a Keyword.
    """
    check_method(method)
    settings, paths = _Settings(top, min_score, distance, combine, feedback, passes, prune), paths_to_search(archive)
    given, queries = None if base is None else Base.given(base), each_query(queries)
    indexes = list(_indexes(filter(is_index, paths), method, given))
    loose = recordings_in(path for path in paths if not is_index(path))
    method = method or (indexes[0].method if indexes else embeddings.NAME)
    stale = {index: _changed(index) for index in indexes}
    if method == embeddings.NAME:
        # They are searched as they are now. One file is too little to fit the other method's GMM to.
        loose = {recording: path for changed in stale.values() for recording, path in changed.items()} | loose
    if distance and method != posteriorgram.NAME:
        raise EarmarkError("only the posteriorgram method has a choice of distance; add --method posteriorgram")
    if not (wanted := read_queries(queries, sample_rate)):
        raise EarmarkError("there is no query; give a recording of the word, a span of one, or a keyword")
    unwanted, model_ids = read_queries(each_query(unlike), sample_rate), [index.model_id for index in indexes]
    if loose or not indexes:
        if method == embeddings.NAME:
            given = given or (indexes[0].base() if indexes else Base.load())
        model_ids.append(given.model.id if given else None)
    for keyword, model_id in product([one for one in (*wanted, *unwanted) if isinstance(one, Keyword)], model_ids):
        check_keyword(keyword, model_id)
    spans = [replace(span, file=os.path.abspath(span.file)) for span in map(as_span, queries) if span]
    with ExitStack() as stack:
        pool = stack.enter_context(workers(jobs, scheduler))
        if loose or not indexes:
            folder = stack.enter_context(TemporaryDirectory(prefix="earmark-"))
            indexes.append(update(folder, loose, method, given, pool, progress, on_fault))
        if min_score is None:
            min_score = NEVER if top else default_min_score(sum(index.hours for index in indexes))
        searches = (
            _Search(
                one,
                frozenset(changed.file for changed in stale.get(one, ())),
                one.opened(distance),
                settings,
                min_score,
                pool,
                progress,
            )
            for one in indexes
        )
        hits = [one.hit for one in ranked((x for each in searches for x in each.run(wanted, unwanted, spans)), top)]
    for file in dict.fromkeys(hit.file for hit in hits):
        if not os.path.exists(file):
            warn(f"{file}: is missing, so its hits are of the file as it was indexed")
    names = {recording.file: str(name) for recording, name in loose.items()}
    return [replace(hit, file=names.get(hit.file, hit.file)) for hit in hits]
