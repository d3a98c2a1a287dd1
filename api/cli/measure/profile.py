"""`earmark profile`."""

import json
import logging
import math
from argparse import ArgumentParser, Namespace

from earmark.cli.options import BACKEND_HELP, PROFILE_HELP, positive
from earmark.device.errors import EarmarkError
from earmark.firmware_profiles.budgets import KINDS, amount
from earmark.firmware_profiles.footprint.profiling import MODES, report_on
from earmark.firmware_profiles.footprint.report import Emulation, Listening, Report, Serving

OVER_BUDGET = 3


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("keywords", nargs="*", metavar="F.kws|BUNDLE", help="default: the demo's keyword")
    add("--profile", required=True, metavar="NAME", help=PROFILE_HELP)
    add("--mode", choices=MODES, help="default: stdin, or emulate for a microcontroller; none needs a sound card")
    add("--clients", type=positive, metavar="N", help="how many stream at once in --mode serve (default 1)")
    add("--backend", metavar="NAME", help=BACKEND_HELP)
    add("--json", action="store_true", help="print the figures as one JSON object")
    add("--check", metavar="BUDGETS", help="those that must pass, as in memory,storage; unverified then fails")


def _print_listening(found: Listening) -> None:
    print("\nTables, bytes")
    for name, size in found.table_bytes.items():
        print(f"  {name:28} {size:9,}")
    print(f"\n{found.audio_s:.0f} s of speech at {found.sample_rate} Hz, which set off {found.votes} votes")
    print(f"  multiply-adds a second       {found.multiply_adds_per_s:,}")
    times = ", ".join(f"{name} {ms:.2f}" for name, ms in found.block_ms.items())
    print(f"  ms for a block of {1e3 * found.block_s:3.0f} ms     {times}")
    print(f"  start-up                     {found.startup_s:.2f} s")
    print("\nKeywords  state bytes  peak RSS  CPU s per audio s")
    for row in found.growth:
        print(f"{row.keywords:8}  {row.state_bytes:11,}  {row.peak_rss_mb:5.1f} MB  {row.cpu_per_audio_s:.5f}")


def _print_serving(found: Serving) -> None:
    cores = "pinned to one core" if found.pinned else "not pinned to a core"
    print(f"\nA server {cores}; each client sends {found.audio_s:.0f} s of speech in real time")
    print(f"  clients told every detection {found.clients_complete} of {found.clients} ({found.detections_each} each)")
    print(f"  worst lag                    {found.worst_lag_ms:.0f} ms")
    print(f"  slowest `describe`           {found.worst_describe_ms:.0f} ms")
    print(f"  state bytes, all streams     {found.state_bytes:,}")
    print(f"  start-up                     {found.startup_s:.2f} s")


def _print_emulation(found: Emulation) -> None:
    print(f"\n{found.audio_s:.0f} s of speech in blocks of {1e3 * found.block_s:.0f} ms, none of it skipped")
    counts = {
        "instructions a second": found.instructions_per_s,
        "  in the worst block": found.worst_block_instructions,
        "  to start": found.startup_instructions,
        "flash bytes, every slot full": found.flash_bytes,
        "RAM bytes, with the stack": found.ram_bytes,
    }
    for name, count in counts.items():
        if count is not None:
            print(f"  {name:28} {count:11,}")
    print(f"  {found.detections} detections, {found.same_detections} of them among Python's {found.python_detections}")
    print("No real board ran this. Cycles, waits for memory and the audio driver's needs were not measured.")


def _print(report: Report) -> None:
    found, host = report.found, report.host
    where = f"under {found.emulator}" if isinstance(found, Emulation) else f"on {host.model} ({host.architecture})"
    print(f"Profile {report.profile}, mode {report.mode}, {found.backend} {where}")
    if isinstance(found, Emulation):
        _print_emulation(found)
    if isinstance(found, Listening):
        _print_listening(found)
    if isinstance(found, Serving):
        _print_serving(found)
    print(f"\n{'Budget':12} {'measured':>9} {'limit':>7}")
    for name, budget in found.budgets.items():
        figures = f"{amount(budget.measured):>9} {amount(budget.limit or math.inf):>7} {budget.unit:10}"
        print(f"{name:12} {figures} {budget.verdict}{': ' * bool(budget.why)}{budget.why}")


def run(args: Namespace) -> int:
    known = [name for name in KINDS if (name, args.mode) != ("capacity", "enroll")]
    required = [] if args.check is None else [name.strip() for name in args.check.split(",")]
    if unknown := [name for name in required if name not in known]:
        raise EarmarkError(f"there is no budget {unknown[0]!r} to check; choose from {', '.join(known)}")
    report = report_on(args.keywords, args.profile, args.mode, args.backend, args.clients)
    if args.json:
        print(json.dumps(report.as_data()))
    else:
        _print(report)
    bad = {"fail": "failed", "unverified": "is unverified"} if required else {"fail": "failed"}
    found = report.found
    if absent := [name for name in required if name not in found.budgets]:
        raise EarmarkError(f"the {report.mode} mode has no {absent[0]} budget; choose from {', '.join(found.budgets)}")
    verdicts = {name: found.budgets[name].verdict for name in required or found.budgets}
    failures = [f"the {name} budget {bad[verdict]}" for name, verdict in verdicts.items() if verdict in bad]
    if isinstance(found, Serving) and (short := found.clients - found.clients_complete):
        failures.append(f"{short} of the clients were not told every detection")
    if failures:
        logging.getLogger("earmark").error("%s", "; ".join(failures))
    return OVER_BUDGET if failures else 0
