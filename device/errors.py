"""The one exception that Earmark raises for input it cannot use."""

import sys
from collections.abc import Collection


class EarmarkError(ValueError):
    """Bad input. The message is one line that names the file, the cause and the remedy."""


def check_choice(what: str, given: object, choices: Collection[str]) -> None:
    if given not in choices:
        raise EarmarkError(f"there is no {what} {given!r}; choose from {', '.join(choices)}")


def install_advice(extra: str) -> str:
    advice = f"install Earmark's `{extra}` extra"
    if extra in ("export", "tflite") and sys.version_info >= (3, 15):
        return f"it has no build for this Python, so {advice} on Python 3.14"
    return advice
