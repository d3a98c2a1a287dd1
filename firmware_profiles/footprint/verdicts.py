"""Which measurements count as evidence for a device, and whether they pass."""

import math
import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from earmark.firmware_profiles.budgets import KINDS, limit
from earmark.firmware_profiles.profile import Profile


class Host(NamedTuple):
    system: str
    architecture: str
    model: str

    @classmethod
    def here(cls) -> Host:
        board, processors = Path("/proc/device-tree/model"), Path("/proc/cpuinfo")
        if board.exists():
            model = board.read_text(errors="replace").strip("\0\n")
        else:
            names = re.findall(r"model name\s*: (.*)", processors.read_text()) if processors.exists() else []
            model = names[0] if names else platform.processor()
        return cls(platform.system(), platform.machine(), model)


@dataclass(frozen=True)
class Judged:
    verdict: Literal["pass", "fail", "unverified"]
    measured: float
    limit: float | None
    unit: str
    why: str


def _doubts(profile: Profile, host: Host, backend: str | None) -> dict[str, str]:
    """For each budget that this run cannot settle, why not."""
    hardware, doubt = profile.hardware, ""
    if hardware.runtime != "python":
        doubt = f"this ran in Python, not on {hardware.runtime}"
    elif host.system != "Linux":
        doubt = f"this ran on {host.system}, not Linux"
    elif hardware.architectures and host.architecture not in hardware.architectures:
        doubt = f"this ran on {host.architecture}, not {' or '.join(hardware.architectures)}"
    elif backend and backend not in profile.build.backends:
        doubt = f"this ran on {backend}, not {' or '.join(profile.build.backends)}"
    if doubt:
        return dict.fromkeys(("memory", "cpu", "delay"), doubt)
    if hardware.model and host.model.startswith(hardware.model):
        return {}
    doubt = f"this did not run on a {hardware.model}" if hardware.model else "the profile names no device"
    return dict.fromkeys(("cpu", "delay"), doubt)


def judged(
    profile: Profile, figures: Mapping[str, float], host: Host, backend: str | None, enrolment: bool
) -> dict[str, Judged]:
    """`backend` is None where the profile's choice of it does not apply. What is over here fails anywhere."""
    return with_doubts(profile, figures, _doubts(profile, host, backend), enrolment)


def with_doubts(
    profile: Profile, figures: Mapping[str, float], doubts: Mapping[str, str], enrolment: bool
) -> dict[str, Judged]:
    budgets = {}
    for name in (name for name in KINDS if name in figures):
        allowed = limit(profile, name, enrolment)
        budgets[name] = Judged(
            "fail" if figures[name] > allowed else "unverified" if name in doubts else "pass",
            figures[name],
            None if allowed == math.inf else allowed,
            KINDS[name].unit,
            doubts.get(name, ""),
        )
    return budgets
