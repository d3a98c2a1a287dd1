"""The command that learns from unlabelled audio."""

from typing import Any

from earmark.parsers.common import NewCommand


def add_commands(command: NewCommand) -> None:
    add = command("improve", "learn a keyword again from what it finds in unlabelled audio").add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add("keyword", metavar="F.kws", help="it is never changed")
    add("takes", nargs="+", metavar="TAKES", help="what it was enrolled from")
    add("--unlabelled", **several, required=True, metavar="AUDIO", help="files or folders, of any length")
    add("--output", required=True, metavar="G.kws")
    add("--review", metavar="DIR", help="where clips are left and corrected (default: NAME-review, beside G.kws)")
    add("--negatives", **several, metavar="AUDIO", help="audio that must not trigger it, besides what is kept")
    add("--held-out", **several, metavar="TAKES", help="other takes to check the gain on (default: its own, in turn)")
    add("--base", metavar="BASE", help="the base that it was enrolled on (default: the bundled one)")
    add("--method", choices=("aligned", "ensemble"), default="aligned", help="ensemble is the published system")
    add("--vote", choices=("majority", "weighted"), help="the ensemble's: by majority (default), or weighted by F1")
    add("--classifier", metavar="F.onnx", help="also write the ensemble's retrained classifier")
