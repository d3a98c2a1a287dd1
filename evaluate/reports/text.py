"""An evaluation as tables of text."""

from collections.abc import Iterator

from earmark.evaluate.figures import MISSES_AT, Figure
from earmark.evaluate.results import Evaluation, Measures, Result

OVERALL = "(overall)"
ENOUGH_HOURS = 1
TABLES = (
    {
        "misses": "missed at the dial, %",
        "false_alarms_per_hour": "false alarms an hour",
        "atwv": "ATWV",
        "mtwv": "MTWV",
    },
    {name: f"missed at {rate:g}/h, %" if rate else "missed with no alarm, %" for name, rate in MISSES_AT.items()}
    | {"fom": "FOM, %"},
    {"auc": "AUC", "eer": "EER, %", "p_at_n": "P@N, %", "p_at_10": "P@10, %", "map": "MAP, %"},
)
"""The heading of each figure."""
_SYSTEMS = {None: "", "first": ", first of each name", "second": ", second of each name", "fused": ", both fused"}


def _cell(figure: Figure | None, heading: str) -> str:
    if figure is None:
        return "-"
    scale, digits = (100, 1) if heading.endswith("%") else (1, 3 if heading == "AUC" else 2)
    value, *ends = (f"{scale * number:z.{digits}f}" for number in figure if number is not None)
    return f"{value} ({ends[0]} to {ends[1]})" if ends else value


def title_of(result: Result) -> str:
    return ("As recorded" if result.snr_db is None else f"In noise at {result.snr_db:g} dB") + _SYSTEMS[result.system]


def rows_of(result: Result) -> dict[str, Measures]:
    return ({OVERALL: result.overall} if len(result.keywords) > 1 else {}) | result.keywords


def tables_of(result: Result) -> Iterator[list[list[str]]]:
    """Each table's rows, the header first. The first cell of a row is the keyword."""
    for headings in TABLES:
        counted = headings is TABLES[0]
        rows = [["keyword", *["said"] * counted, *headings.values()]]
        for name, (figures, trials) in rows_of(result).items():
            cells = (_cell(figures.get(figure), heading) for figure, heading in headings.items())
            rows.append([name, *[str(len(trials.scores))] * counted, *cells])
        yield rows


def notes_on(evaluation: Evaluation) -> Iterator[str]:
    count = len(evaluation.recordings)
    yield f"{count} recording{'s' * (count > 1)}, {60 * evaluation.hours:.1f} minutes. Brackets hold 95% intervals."
    if min(one.trials.hours for one in evaluation.results[0].keywords.values()) < ENOUGH_HOURS:
        yield "False alarms are counted on less than an hour, so low rates are rough; add background audio."
    yield from (f"Left out: {why}." for why in evaluation.skipped)


def as_text(evaluation: Evaluation) -> str:
    lines = list(notes_on(evaluation))
    for result in evaluation.results:
        lines += ["", title_of(result)]
        for rows in tables_of(result):
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)][1:]
            # The name comes last, where its width and direction cannot upset the columns.
            lines += ["", *("  ".join(["", *map(str.ljust, cells, widths), name]) for name, *cells in rows)]
    return "\n".join(lines)
