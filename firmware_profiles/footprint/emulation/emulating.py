"""What keywords cost in C on a profile's processor, which is emulated."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from earmark.audio import samples
from earmark.audio.decoding import decode
from earmark.device.errors import EarmarkError
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import assemble, groups_of
from earmark.device.host.chunks import as_pcm
from earmark.device.host.stream import Detection, StreamHost
from earmark.device.methods.aligned.method import aligned_parts
from earmark.device.methods.aligned.scorer import AlignedGroup
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.pipeline import Pipeline
from earmark.export.c.project import project
from earmark.firmware_profiles.budgets import build_figures
from earmark.firmware_profiles.footprint.emulation import firmware, linux_program
from earmark.firmware_profiles.footprint.emulation.tools import Run, require
from earmark.firmware_profiles.footprint.report import Emulation
from earmark.firmware_profiles.footprint.verdicts import with_doubts
from earmark.firmware_profiles.profile import Profile

SAME_S = 0.1


def check_emulator(profile: Profile) -> None:
    cores = firmware.BOARDS if profile.is_microcontroller else linux_program.CORES
    if profile.hardware.core not in cores:
        raise EarmarkError(
            f"the {profile.name} profile has no core to emulate; set `core` to one of {', '.join(cores)}"
        )
    if profile.hardware.clock_mhz == math.inf:
        raise EarmarkError(f"the {profile.name} profile has no clock to turn instructions into time; set `clock_mhz`")
    require(*(firmware.TOOLS if profile.is_microcontroller else linux_program.TOOLS))


def _group(keywords: Sequence[Keyword], profile: Profile) -> AlignedGroup:
    """Firmware has all of the profile's slots, and a program only those that it needs."""
    parts = [aligned_parts(keyword, "the C export") for keyword in keywords]
    if len(groups_of(keywords)) > 1:
        raise EarmarkError("the keywords have different bases or bag sizes; enrol them again, or measure them apart")
    used = sum(len(templates) for _, templates in parts)
    return AlignedGroup(
        parts[0][0], keywords[0].members, max(used, profile.build.templates * profile.is_microcontroller)
    )


def _doubts(profile: Profile) -> dict[str, str]:
    doubts = dict.fromkeys(("cpu", "delay"), "this assumes one instruction a cycle, as emulation shows no timing")
    if not profile.is_microcontroller:
        return doubts | {"cpu": f"this is the C export, not Python, and {doubts['cpu'].removeprefix('this ')}"}
    if stand_in := firmware.BOARDS[profile.hardware.core].stand_in:
        return dict.fromkeys((*doubts, "storage", "state", "instructions"), f"this ran on {stand_in}")
    return doubts


def _matched(ours: Sequence[Detection], theirs: Sequence[Detection]) -> int:
    return sum(any(a.keyword == b.keyword and abs(a.end - b.end) <= SAME_S for a in ours) for b in theirs)


def _run(folder: Path, keywords: Sequence[Keyword], profile: Profile, files: dict[str, bytes], pcm: bytes) -> Run:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    if not profile.is_microcontroller:
        return linux_program.run_on(profile.hardware.core, folder, pcm)
    return firmware.run_on(profile.hardware.core, folder, [one.name for one in keywords for _ in one.templates], pcm)


def emulated(folder: Path, keywords: Sequence[Keyword], profile: Profile) -> Emulation:
    """No block of the speech is skipped as quiet."""
    group, used = _group(keywords, profile), sum(len(keyword.templates) for keyword in keywords)
    pipeline, pcm = Pipeline([group], SAMPLE_RATE, profile.block_frames), as_pcm(decode(samples.SPEECH))
    made, audio_s = project(pipeline, keywords, keywords[0], profile, None), len(pcm) / 2 / SAMPLE_RATE
    run = _run(folder, keywords, profile, made.files, pcm)
    python = StreamHost(assemble(keywords, replace(pipeline, groups=groups_of(keywords))), skip_quiet=False)
    expected = python.process(pcm) + python.flush()

    flash_bytes = run.flash_bytes and run.flash_bytes + (group.slots - used) * group.blob_bytes
    per_s, clock_hz = round(run.speech_instructions / audio_s), 1e6 * profile.hardware.clock_mhz
    delay_s = pipeline.delay_s + (run.worst_block_instructions or 0) / clock_hz
    figures = build_figures(used, flash_bytes or made.storage_bytes, run.ram_bytes or made.state_bytes, delay_s)
    figures |= {"instructions": per_s / 1e6, "cpu": per_s / clock_hz}
    return Emulation(
        backend="c",
        emulator=run.emulator,
        audio_s=audio_s,
        block_s=pipeline.resampler.input_samples / SAMPLE_RATE,
        instructions_per_s=per_s,
        worst_block_instructions=run.worst_block_instructions,
        startup_instructions=run.startup_instructions,
        flash_bytes=flash_bytes,
        ram_bytes=run.ram_bytes,
        detections=len(run.detections),
        python_detections=len(expected),
        same_detections=_matched(run.detections, expected),
        budgets=with_doubts(profile, figures, _doubts(profile), enrolment=False),
    )
