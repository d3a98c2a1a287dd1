"""Figures against a profile's budgets."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from earmark.device.errors import EarmarkError
from earmark.firmware_profiles.profile import Profile


class _Kind(NamedTuple):
    key: str
    unit: str
    remedy: str = ""


KINDS = {
    "capacity": _Kind("templates", "templates", "use fewer keywords"),
    "storage": _Kind("storage_kb", "KB", "use fewer keywords or slots, a `tables` bundle, or `export --members 3`"),
    "state": _Kind("state_kb", "KB", "use fewer keywords or slots, a shorter block, or `export --members 3`"),
    "memory": _Kind("rss_mb", "MB"),
    "cpu": _Kind("cpu_share", "of a core"),
    "instructions": _Kind("million_instructions", "million/s"),
    "delay": _Kind("delay_ms", "ms", "use a shorter block"),
}


def limit(profile: Profile, name: str, enrolment: bool = False) -> float:
    budget = profile.enrolment if enrolment else profile.listening
    return float(getattr(profile.build if name == "capacity" else budget, KINDS[name].key))


def amount(value: float) -> str:
    return "none" if value == math.inf else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def enforce(profile: Profile, figures: Mapping[str, float], enrolment: bool = False) -> None:
    """Refuse figures that are known before anything runs."""
    if over := [name for name, figure in figures.items() if figure > limit(profile, name, enrolment)]:
        facts = (
            f"{name} {amount(figures[name])} {KINDS[name].unit} against {amount(limit(profile, name, enrolment))}"
            for name in over
        )
        job, remedy = ("enrolment", "export with --no-enroll") if enrolment else ("listening", KINDS[over[0]].remedy)
        raise EarmarkError(
            f"over the {profile.name} profile's budget for {job}: {', '.join(facts)}; "
            f"{remedy}, or raise it in a profile of your own"
        )


def build_figures(templates: int, storage_bytes: int, state_bytes: int, delay_s: float) -> dict[str, float]:
    return {"capacity": templates, "storage": storage_bytes / 1e3, "state": state_bytes / 1e3, "delay": delay_s * 1e3}
