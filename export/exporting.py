"""`export_bundle`, and the conversions between keywords and blobs."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from earmark.audio import samples
from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.blob_files import read_blob
from earmark.device.formats.bundle import FORMATS, Bundle
from earmark.device.formats.files import StrPath
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import Keywords, groups_of, loaded
from earmark.device.methods.aligned.method import aligned_parts
from earmark.device.methods.aligned.scorer import AlignedGroup
from earmark.device.methods.aligned.vote import BAG_SIZES, MEMBERS
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.pipeline import Pipeline
from earmark.export import contents, reference
from earmark.export.backends import choice as backends
from earmark.export.folder import check_folder, replacing_folder
from earmark.firmware_profiles.budgets import build_figures, enforce
from earmark.firmware_profiles.profile import Profile
from earmark.trainer.aligned.on_device import Enroller
from earmark.trainer.aligned.shrinking import shrunk
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.enrolment import enroll

SAMPLE_RATES = (16_000, 44_100, 48_000)
DEFAULT_C_SLOTS = 4
"""Without a profile. An empty slot costs as much CPU as a full one."""


class Exported(NamedTuple):
    bundle: Bundle
    checked: int
    """How many candidates the written files gave just as Python does. 0 for C, if there was no compiler to try it."""
    bag_costs: list[tuple[str, float, float]]
    """With a smaller bag: each keyword's expected false alarms an hour, before and after."""
    enrolment_memory_bytes: int = 0
    """All that enrolment in C needs while it runs."""


def _base_of(keywords: Sequence[Keyword], given: Base | StrPath | None) -> Base | None:
    """None for keywords whose base is not at hand. They carry enough to listen with."""
    base = Base.given(given)
    if not keywords or keywords[0].model.id == base.model.id:
        return base
    if given is not None:
        raise EarmarkError(f"{keywords[0].name}: was enrolled on another base; enrol it again on this one")
    return None


def _check_choice(what: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise EarmarkError(f"{value!r} is no {what} to export; choose from {', '.join(map(str, choices))}")


def _write(
    output: StrPath,
    form: str,
    pipeline: Pipeline,
    keywords: Sequence[Keyword],
    parts: Sequence[contents.Part],
    vectors: reference.Reference,
    device: Profile,
) -> int:
    """The result is how many candidates the written files gave just as Python does."""
    extras = vectors.files(pipeline, with_takes=len(parts) > 1)
    files = contents.bundle_files(form, pipeline, keywords, parts, extras, device.as_data())
    with replacing_folder(output, files) as draft:
        return reference.check(Bundle(draft), keywords, pipeline, vectors)


def _within_budget(part: contents.Part, pipeline: Pipeline, device: Profile) -> contents.Part:
    enforce(device, build_figures(pipeline.slots, part.storage_bytes, part.state_bytes, pipeline.delay_s))
    return part


def _c_part(
    pipeline: Pipeline, keywords: Sequence[Keyword], example: Keyword, device: Profile, enroller: Enroller | None
) -> tuple[contents.Part, int]:
    """Also the bytes that enrolment needs."""
    part, enrolment = contents.c_part(pipeline, keywords, example, device, enroller)
    if enrolment:
        enforce(device, {"storage": enrolment.table_bytes / 1e3, "memory": enrolment.memory_bytes / 1e6}, True)
    return part, enrolment.memory_bytes if enrolment else 0


def _device(profile: Profile | StrPath | None, form: str, with_enrolment: bool | None) -> Profile:
    if profile is None and form != "c":
        raise EarmarkError(f"a {form} bundle is built for a device; give --profile")
    device = Profile.from_data({"name": "default"}).unlimited() if profile is None else Profile.load(profile)
    if device.is_microcontroller and form != "c":
        raise EarmarkError(f"the {device.name} profile is for a microcontroller; export with --format c")
    if device.is_microcontroller and with_enrolment:
        raise EarmarkError(
            f"the {device.name} profile has no room to enrol; leave out --with-enrolment, and load blobs"
        )
    return device


def _built_in_bundle(keywords: Sequence[Keyword], output: StrPath, device: Profile, form: str, rate: int) -> Exported:
    pipeline = Pipeline(groups_of(keywords), rate, device.block_frames)
    part = _within_budget(contents.listening_part(form, pipeline, keywords), pipeline, device)
    vectors = reference.Reference.of(keywords, False, rate)
    checked = _write(output, form, pipeline, keywords, [part], vectors, device)
    return Exported(Bundle(output), checked, [])


@checked
def export_bundle(
    keywords: Keywords,
    output: StrPath,
    *,
    profile: Profile | StrPath | None = None,
    format: str,
    sample_rate: int = SAMPLE_RATE,
    max_keywords: int | None = None,
    base: Base | StrPath | None = None,
    with_enrolment: bool | None = None,
    members: int = MEMBERS,
    int8: bool = False,
) -> Exported:
    """Write a bundle to the folder `output`, having run it against Python. docs/exports.md describes it."""
    _check_choice("format", format, FORMATS)
    _check_choice("sample rate", sample_rate, SAMPLE_RATES)
    _check_choice("bag size", members, BAG_SIZES)
    if int8 and format == "tables":
        raise EarmarkError("a tables bundle holds no code to compute in int8; leave out --int8")
    backends.choose([backends.RUNS.get(format, "numpy")])
    check_folder(output)
    device, given = _device(profile, format, with_enrolment), loaded(keywords)
    if other := next((one for one in given if one.model.id != given[0].model.id), None):
        raise EarmarkError(f"{given[0].name} and {other.name} have different bases; enrol one again, or export apart")
    if given and not given[0].way.has_blobs:
        if format == "c":
            cause = f"{given[0].name}: {given[0].method} keywords have no C export"
            raise EarmarkError(f"{cause}; choose another format, or enrol it with --method aligned")
        if (max_keywords, base, members, int8) != (None, None, MEMBERS, False):
            cause = f"{given[0].name}: {given[0].method} keywords are built into their bundle as they are"
            raise EarmarkError(f"{cause}; leave out --max-keywords, --base, --members and --int8")
        return _built_in_bundle(
            given, output, device.without_delay() if given[0].way.waits_for_pause else device, format, sample_rate
        )
    source, templates = _base_of(given, base), sum(len(keyword.templates) for keyword in given)
    capacity = DEFAULT_C_SLOTS if profile is None else device.build.templates
    slots = max(capacity, templates) if max_keywords is None else max_keywords
    if slots < max(templates, 1):
        raise EarmarkError(f"{slots} slots cannot hold {max(templates, 1)} templates; raise --max-keywords")
    enforce(device, {"capacity": slots})
    if not source and any(keyword.members != members for keyword in given):
        raise EarmarkError(f"{given[0].name}: a smaller bag is calibrated on the keyword's own base; give it as --base")
    if not source and format == "c" and with_enrolment:
        raise EarmarkError(f"{given[0].name}: enrolment needs the keyword's own base; give it as --base")
    before = [*given, enroll(samples.KEYWORD, samples.TAKES, base=source) if source else given[0]]
    *shipped, example = after = [shrunk(keyword, members, source) if source else keyword for keyword in before]

    pipeline = Pipeline(
        [AlignedGroup(aligned_parts(example, "a slot")[0], members, slots)], sample_rate, device.block_frames
    )
    if format == "c":
        enroller = Enroller(source, sample_rate, members) if source and with_enrolment else None
        listening, enrolment_bytes = _c_part(pipeline, shipped, example, device, enroller)
    else:
        listening, enrolment_bytes = contents.listening_part(format, pipeline, shipped, int8), 0
    parts = [_within_budget(listening, pipeline, device)]
    wants_graph = format == "onnx" and with_enrolment is not False
    if wants_graph and source:
        parts.append(enrolment := contents.enrolment_part(Enroller(source, sample_rate, members)))
        enforce(device, {"storage": enrolment.storage_bytes / 1e3, "state": enrolment.state_bytes / 1e3}, True)
    elif wants_graph:
        logging.getLogger("earmark").warning("enroll.onnx is left out, as it needs the keywords' own base as --base")

    vectors = reference.Reference.of([example], source is not None, sample_rate)
    if int8 or format == "c":
        vectors = vectors._replace(tolerance=reference.INT8_TOLERANCE)
    checked = _write(output, format, pipeline, shipped, parts, vectors, device)
    changed = [(old, new) for old, new in zip(before[: len(given) or 1], after, strict=False) if old is not new]
    costs = [(old.name, old.false_alarms_per_hour, new.false_alarms_per_hour) for old, new in changed]
    return Exported(Bundle(output), checked, costs, enrolment_bytes)


@checked
def to_blobs(keyword: Keyword | StrPath) -> list[bytes]:
    """One blob for each of the keyword's templates."""
    return loaded(keyword)[0].blobs()


@checked
def from_blobs(name: str, blobs: Sequence[bytes | StrPath], *, base: Base | StrPath | None = None) -> Keyword:
    """A keyword from one to four blobs, or their files, that were enrolled on `base`."""
    model = Base.given(base).model
    labelled = [
        (one, f"blob {n}") if isinstance(one, bytes) else (read_blob(one), one) for n, one in enumerate(blobs, 1)
    ]
    return Keyword.of_blobs(name, model, labelled)
