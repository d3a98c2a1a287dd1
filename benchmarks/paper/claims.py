"""Whether what the paper and this project claim holds."""

from typing import NamedTuple

from benchmarks.paper.results import MISSING, Figure

HEADER = ("Claim", "Measured", "Holds")
CLEAR_ERRORS = 2


class Claim(NamedTuple):
    text: str
    measured: str
    verdict: str


def _judged(text: str, measured: str, lead: Figure) -> Claim:
    """`lead` is by how much the claim held in each draw."""
    if not lead.draws:
        return Claim(text, MISSING, "Not run")
    verdict = "Yes" if lead.mean >= 0 else "No"
    is_clear = abs(lead.mean) > CLEAR_ERRORS * lead.error
    return Claim(text, measured, verdict if is_clear else f"{verdict}, but within error")


def exceeds(text: str, first: Figure, second: Figure, form: str, times: float = 1) -> Claim:
    """The first is at least so many `times` the second. Both saw the same material, so they are paired by draw."""
    lead = Figure([one - times * other for one, other in zip(first.draws, second.draws, strict=False)])
    return _judged(text, f"{form.format(first.mean)} against {form.format(second.mean)}", lead)


def reaches(text: str, figure: Figure, target: float, form: str) -> Claim:
    return _judged(text, form.format(figure.mean), Figure([value - target for value in figure.draws]))
