"""A kit for one self-contained HTML page. Any `str` given to it is shown as text; only `Html` is markup."""

import base64
import io
from collections.abc import Iterable, Mapping
from html import escape
from itertools import cycle

from numpy.typing import ArrayLike

from earmark.audio.decoding import Samples
from earmark.device.formats.files import StrPath, check_output, wav_bytes, write_bytes
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import SAMPLE_RATE

_MAGIC = b"<!doctype html><!-- earmark -->"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
div { overflow-x: auto; margin-bottom: 1.2rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #ddd; text-align: left; unicode-bidi: plaintext }
audio { height: 2rem; vertical-align: middle }
figure { display: inline-block; max-width: 32rem; margin: 0 1rem 1rem 0; vertical-align: top }
img { max-width: 100% }
figcaption bdi { margin-right: 1rem; display: inline-block }
"""


class Html(str):
    """Markup, which is not escaped again."""


def joined(parts: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(part) for part in parts))


def _opening(name: str, /, **attributes: str) -> Html:
    return Html(f"<{name}" + "".join(f' {key}="{escape(value)}"' for key, value in attributes.items()) + ">")


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    return Html(f"{_opening(name, **attributes)}{joined(children)}</{name}>")


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> Html:
    head = tag("tr", *(tag("th", cell) for cell in header))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)))


def _embedded(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def audio_clip(samples: Samples) -> Html:
    """A player for samples at 16 kHz. It adds 43 kB a second to the page."""
    return tag("audio", controls="", src=_embedded("audio/wav", wav_bytes(as_pcm(samples), SAMPLE_RATE)))


def curve(lines: Mapping[str, tuple[ArrayLike, ArrayLike]], x_label: str, y_label: str, log_x: bool = False) -> Html:
    """Named lines of shares, from 0 to 1, against x. With `log_x`, the axis is linear up to 1, so that it has a 0."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(5.2, 3.8), layout="constrained")
    axes = figure.subplots()
    # The browser draws the names: it has fonts for every script, and takes no "$" for mathematics.
    legend = []
    for (name, (x, y)), colour in zip(lines.items(), cycle(COLOURS)):
        axes.plot(x, y, color=colour)
        legend.append(tag("bdi", tag("b", "━ ", style=f"color: {colour}"), name))
    if log_x:
        axes.set_xscale("symlog", linthresh=1, linscale=0.5)
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, None), ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    figure.savefig(drawing := io.BytesIO(), format="svg", metadata={"Date": None})
    image = _opening("img", alt=f"{y_label} against {x_label}", src=_embedded("image/svg+xml", drawing.getvalue()))
    return tag("figure", image, tag("figcaption", *legend))


def check_page_output(path: StrPath, title: str) -> None:
    """A page replaces only an earlier one with the same title."""
    check_output(path, _MAGIC, lambda start: tag("title", title).encode(errors="replace") in start)


def write_page(path: StrPath, title: str, *parts: str) -> None:
    """The page runs no script and loads nothing."""
    head = tag(
        "head",
        _opening("meta", charset="utf-8"),
        _opening("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _opening("meta", **{"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        tag("title", title),
        tag("style", Html(_STYLE)),
    )
    page = tag("html", head, tag("body", tag("h1", title), *parts), lang="en")
    # A file's name need not be valid Unicode.
    write_bytes(path, _MAGIC + page.encode(errors="replace"))
