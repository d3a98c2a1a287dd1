"""`earmark profile`."""

import json
import logging
import math
from argparse import ArgumentParser, Namespace
from typing import Any

from earmark.cli.options import BACKEND_HELP, PROFILE_HELP, positive
from earmark.device.errors import EarmarkError
from earmark.firmware_profiles.budgets import KINDS, amount
from earmark.firmware_profiles.footprint.profiling import measure_footprint

OVER_BUDGET = 3


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("keywords", nargs="*", metavar="F.kws|BUNDLE", help="default: the demo's keyword")
    add("--profile", required=True, metavar="NAME", help=PROFILE_HELP)
    add("--mode", default="stdin", choices=["stdin", "mic", "enroll", "serve"], help="none needs a sound card")
    add("--clients", type=positive, metavar="N", help="how many stream at once in --mode serve (default 1)")
    add("--backend", metavar="NAME", help=BACKEND_HELP)
    add("--json", action="store_true", help="print the figures as one JSON object")
    add("--check", metavar="BUDGETS", help="those that must pass, as in memory,storage; unverified then fails")


def _print_listening(report: dict[str, Any]) -> None:
    print("\nTables, bytes")
    for name, size in report["table_bytes"].items():
        print(f"  {name:28} {size:9,}")
    print(f"\n{report['audio_s']:.0f} s of speech at {report['sample_rate']} Hz, which set off {report['votes']} votes")
    print(f"  multiply-adds a second       {report['multiply_adds_per_s']:,}")
    times = ", ".join(f"{name} {ms:.2f}" for name, ms in report["block_ms"].items())
    print(f"  ms for a block of {1e3 * report['block_s']:3.0f} ms     {times}")
    print(f"  start-up                     {report['startup_s']:.2f} s")
    print("\nKeywords  state bytes  peak RSS  CPU s per audio s")
    for row in report["growth"]:
        print("{keywords:8}  {state_bytes:11,}  {peak_rss_mb:5.1f} MB  {cpu_per_audio_s:.5f}".format(**row))


def _print_serving(report: dict[str, Any]) -> None:
    cores = "pinned to one core" if report["pinned"] else "not pinned to a core"
    print(f"\nA server {cores}; each client sends {report['audio_s']:.0f} s of speech in real time")
    print("  clients told every detection {clients_complete} of {clients} ({detections_each} each)".format(**report))
    print(f"  worst lag                    {report['worst_lag_ms']:.0f} ms")
    print(f"  slowest `describe`           {report['worst_describe_ms']:.0f} ms")
    print(f"  state bytes, all streams     {report['state_bytes']:,}")
    print(f"  start-up                     {report['startup_s']:.2f} s")


def _print(report: dict[str, Any]) -> None:
    print("Profile {profile}, mode {mode}, {backend} on {host[model]} ({host[architecture]})".format(**report))
    if "growth" in report:
        _print_listening(report)
    if "clients" in report:
        _print_serving(report)
    print(f"\n{'Budget':9} {'measured':>9} {'limit':>7}")
    for name, budget in report["budgets"].items():
        figures = f"{amount(budget['measured']):>9} {amount(budget['limit'] or math.inf):>7} {budget['unit']:10}"
        print(f"{name:9} {figures} {budget['verdict']}{': ' * bool(budget['why'])}{budget['why']}")


def run(args: Namespace) -> int:
    known = [name for name in KINDS if (name, args.mode) != ("capacity", "enroll")]
    required = [] if args.check is None else [name.strip() for name in args.check.split(",")]
    if unknown := [name for name in required if name not in known]:
        raise EarmarkError(f"there is no budget {unknown[0]!r} to check; choose from {', '.join(known)}")
    report = measure_footprint(
        args.keywords, profile=args.profile, mode=args.mode, backend=args.backend, clients=args.clients
    )
    if args.json:
        print(json.dumps(report))
    else:
        _print(report)
    bad = {"fail": "failed", "unverified": "is unverified"} if required else {"fail": "failed"}
    verdicts = {name: report["budgets"][name]["verdict"] for name in required or report["budgets"]}
    failures = [f"the {name} budget {bad[verdict]}" for name, verdict in verdicts.items() if verdict in bad]
    if short := report.get("clients", 0) - report.get("clients_complete", 0):
        failures.append(f"{short} of the clients were not told every detection")
    if failures:
        logging.getLogger("earmark").error("%s", "; ".join(failures))
    return OVER_BUDGET if failures else 0
