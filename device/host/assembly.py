"""Giving keywords their slots in a pipeline, on a back end."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.formats.keyword import Keyword
from earmark.device.host.backend import Backend, Machine, NumpyMachine
from earmark.device.methods.protocol import Group, Model
from earmark.device.stages.pipeline import Pipeline, state_bytes

MAX_KEYWORDS = 1000
Keywords = Iterable[Keyword | StrPath] | Keyword | StrPath


class Program(NamedTuple):
    """A machine with its slots filled, and what a host must know of it."""

    machine: Machine
    names: Sequence[str]
    members: Sequence[int]
    owners: Sequence[int]
    """For each slot in use, its keyword's place in `names`."""
    state: Sequence[str]
    state_bytes: int
    sample_rate: int
    lag_frames: int
    waits_for_pause: bool
    hurries: bool = False


def keyword_files(folder: StrPath) -> list[Path]:
    return sorted(Path(folder).glob("[!.]*.kws"))


def _in_folder(given: Keyword | StrPath) -> list[Keyword | StrPath]:
    if isinstance(given, Keyword) or not os.path.isdir(given) or os.path.exists(Path(given, "manifest.json")):
        return [given]
    return [*keyword_files(given)] or [given]


def listed(keywords: Keywords) -> list[Keyword | StrPath]:
    """A folder that is no bundle stands for its `.kws` files."""
    given = [keywords] if isinstance(keywords, Keyword | str | os.PathLike) else keywords
    return [one for each in given for one in _in_folder(each)]


def loaded(keywords: Keywords) -> list[Keyword]:
    """Keywords on one base share one copy of its model."""
    found: list[Keyword] = []
    models: dict[str, Model] = {}
    for given in listed(keywords):
        if len(found) == MAX_KEYWORDS:
            raise EarmarkError(f"a Spotter takes at most {MAX_KEYWORDS} keywords; split them between several")
        keyword = given if isinstance(given, Keyword) else Keyword.load(given)
        found.append(replace(keyword, model=models.setdefault(keyword.model.id, keyword.model)))
    return found


def _places(keywords: Sequence[Keyword]) -> list[list[int]]:
    """The keywords of each group."""
    places = defaultdict(list)
    for place, keyword in enumerate(keywords):
        places[keyword.model.id, keyword.way.group_key(keyword.templates[0])].append(place)
    return list(places.values())


def groups_of(keywords: Sequence[Keyword]) -> list[Group]:
    if not keywords:
        raise EarmarkError("there are no keywords to listen for; give at least one")
    groups = []
    for number, places in enumerate(_places(keywords)):
        first, templates = keywords[places[0]], [one for place in places for one in keywords[place].templates]
        groups.append(first.way.group(first.model, templates, f".{number}" if number else ""))
    return groups


def assemble(keywords: Sequence[Keyword], pipeline: Pipeline, backend: Backend = NumpyMachine) -> Program:
    """`pipeline` has the groups that `groups_of(keywords)` gives."""
    return Program(
        backend(pipeline.listening, values := pipeline.blank_values()),
        [keyword.name for keyword in keywords],
        [keyword.members for keyword in keywords],
        [place for places in _places(keywords) for place in places for _ in keywords[place].templates],
        list(pipeline.blank_state()),
        state_bytes(values),
        pipeline.sample_rate,
        pipeline.groups[0].timing.lag,
        any(keyword.way.waits_for_pause for keyword in keywords),
        pipeline.hurries,
    )
