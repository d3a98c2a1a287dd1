"""What the profiler finds. docs/profiles.md describes the figures."""

from dataclasses import asdict, dataclass
from typing import Any

from earmark.firmware_profiles.footprint.verdicts import Host, Judged


@dataclass(frozen=True)
class Growth:
    keywords: int
    state_bytes: int
    peak_rss_mb: float
    cpu_per_audio_s: float


@dataclass(frozen=True)
class Listening:
    backend: str
    sample_rate: int
    channels: int
    audio_s: float
    block_s: float
    votes: int
    state_bytes: int
    peak_rss_mb: float
    cpu_per_audio_s: float
    block_ms: dict[str, float]
    startup_s: float
    table_bytes: dict[str, int]
    multiply_adds_per_s: int
    growth: list[Growth]
    budgets: dict[str, Judged]


@dataclass(frozen=True)
class Serving:
    backend: str
    clients: int
    audio_s: float
    state_bytes: int
    detections_each: int
    clients_complete: int
    worst_lag_ms: float
    worst_describe_ms: float
    pinned: bool
    cpu_share: float
    peak_rss_mb: float
    cpu_s: float
    wall_s: float
    startup_s: float
    budgets: dict[str, Judged]


@dataclass(frozen=True)
class Enrolment:
    peak_rss_mb: float
    cpu_s: float
    wall_s: float
    backend: str
    storage_bytes: int
    state_bytes: int
    budgets: dict[str, Judged]


@dataclass(frozen=True)
class Emulation:
    """Only a microcontroller has a worst block, flash and RAM."""

    backend: str
    emulator: str
    audio_s: float
    block_s: float
    instructions_per_s: int
    worst_block_instructions: int | None
    startup_instructions: int
    flash_bytes: int | None
    ram_bytes: int | None
    detections: int
    python_detections: int
    same_detections: int
    budgets: dict[str, Judged]


@dataclass(frozen=True)
class Report:
    profile: str
    mode: str
    host: Host
    found: Listening | Serving | Enrolment | Emulation

    def as_data(self) -> dict[str, Any]:
        """For JSON."""
        return {"profile": self.profile, "mode": self.mode, "host": self.host._asdict()} | asdict(self.found)
