"""Giving keywords their slots in a pipeline, on a back end."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from earmark.device.backend import Backend, Machine, NumpyMachine
from earmark.device.errors import EarmarkError
from earmark.device.files import StrPath
from earmark.device.histogram.scorer import HistogramGroup
from earmark.device.keyword import AnyModel, Keyword
from earmark.device.model import Model
from earmark.device.ops import NUMPY
from earmark.device.pipeline import Pipeline, state_bytes
from earmark.device.scorer import Group, slot_tables
from earmark.device.template import Template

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
    has_histograms: bool
    hurries: bool = False


def listed(keywords: Keywords) -> Iterable[Keyword | StrPath]:
    return [keywords] if isinstance(keywords, Keyword | str | os.PathLike) else keywords


def loaded(keywords: Keywords) -> list[Keyword]:
    """Keywords on one base share one copy of its model."""
    found: list[Keyword] = []
    models: dict[str, AnyModel] = {}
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
        places[keyword.model.id, 0 if keyword.classifier else keyword.members].append(place)
    return list(places.values())


def groups_of(keywords: Sequence[Keyword]) -> list[Group | HistogramGroup]:
    if not keywords:
        raise EarmarkError("there are no keywords to listen for; give at least one")
    groups: list[Group | HistogramGroup] = []
    for number, places in enumerate(_places(keywords)):
        own, suffix = [keywords[place] for place in places], f".{number}" if number else ""
        if isinstance(model := own[0].model, Model):
            groups.append(Group(model, own[0].members, sum(len(keyword.templates) for keyword in own), suffix))
        else:
            groups.append(HistogramGroup(model, [one.classifier for one in own if one.classifier], suffix))
    return groups


def assemble(keywords: Sequence[Keyword], pipeline: Pipeline, backend: Backend = NumpyMachine) -> Program:
    """`pipeline` has the groups that `groups_of(keywords)` gives."""
    values, owners = pipeline.blank_values(), []
    for group, places in zip(pipeline.groups, _places(keywords), strict=True):
        templates = [(place, template) for place in places for template in keywords[place].templates]
        for slot, (place, template) in enumerate(templates):
            owners.append(place)
            if isinstance(template, Template):
                for name, table in slot_tables(NUMPY, template, pipeline.block_frames).items():
                    values[name + group.suffix][slot] = table
    return Program(
        backend(pipeline.listening, values),
        [keyword.name for keyword in keywords],
        [keyword.members for keyword in keywords],
        owners,
        list(pipeline.blank_state()),
        state_bytes(values),
        pipeline.sample_rate,
        pipeline.groups[0].lag_frames,
        any(keyword.classifier for keyword in keywords),
        pipeline.hurries,
    )
