"""Repeat the paper's five experiments on public speech, and print the tables of docs/paper.md."""

import argparse
import logging
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import earmark
from benchmarks.paper import ages, bag_sizes, claims, impostors, isolated, sentences
from benchmarks.paper.default_system import Default
from benchmarks.paper.histogram_system import Histograms
from benchmarks.paper.hmm_system import Hmms
from benchmarks.paper.results import Results, paste, table
from benchmarks.paper.systems import DEFAULT, HISTOGRAM, HMM, TITLES, System

DRAWS = 10
EXPERIMENTS = {experiment.NAME: experiment for experiment in (sentences, isolated, ages, impostors, bag_sizes)}
MAKERS: dict[str, Callable[[], System]] = {HISTOGRAM: Histograms, HMM: Hmms, DEFAULT: Default}
FOLDERS = ("speech-preprocessing-librispeech", "speechocean762", "PICO-tinyML-benchmark")


def _run(root: Path, results: Results, jobs: list[tuple[str, str]], draws: int) -> None:
    made = cache(lambda system: MAKERS[system]())
    for draw in range(draws):
        for system, name in jobs:
            if not results.has(system, name, draw):
                began_s = time.process_time()
                records = list(EXPERIMENTS[name].measure(root, draw, made(system)))
                results.save(system, name, draw, records, cpu_s := time.process_time() - began_s)
                print(f"draw {draw + 1}, {name}, {system}: {cpu_s:.0f} s", file=sys.stderr)


def _tables(results: Results) -> Iterator[str]:
    yield table(claims.HEADER, (claim for experiment in EXPERIMENTS.values() for claim in experiment.claims(results)))
    for experiment in EXPERIMENTS.values():
        yield from experiment.tables(results)

    def cost(system: str) -> list[object]:
        names = [name for name, experiment in EXPERIMENTS.items() if system in experiment.SYSTEMS]
        runs = [results.runs(system, name) for name in names]
        return [TITLES[system], min(map(len, runs)), f"{sum(run.cpu_s for own in runs for run in own) / 60:.1f}"]

    yield table(["System", "Draws", "CPU minutes"], map(cost, TITLES))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    parser.add_argument("corpora", type=Path, help=f"the folder that holds {', '.join(FOLDERS)}")
    parser.add_argument("--work", type=Path, default=Path("build/paper"), help="where results are kept, to resume from")
    parser.add_argument("--systems", nargs="+", choices=TITLES, default=TITLES, help="run only these")
    parser.add_argument("--experiments", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS, help="run only these")
    parser.add_argument("--draws", type=int, default=DRAWS, help="run only so many; the tables use all that are kept")
    parser.add_argument("--redo", action="store_true", help="first forget these systems' results in these experiments")
    parser.add_argument("--page", type=Path, help="also put the tables into this Markdown page, in place of its own")
    args = parser.parse_args()
    if missing := [folder for folder in FOLDERS if not (args.corpora / folder).is_dir()]:
        parser.error(f"{args.corpora}: has no {missing[0]}; clone it there, as docs/paper.md says")
    if args.page and not args.page.is_file():
        parser.error(f"{args.page}: there is no such page; give docs/paper.md")
    logging.getLogger("earmark").setLevel(logging.ERROR)
    jobs = [(one, name) for name in args.experiments for one in args.systems if one in EXPERIMENTS[name].SYSTEMS]
    try:
        results = Results(args.work)
        for job in jobs if args.redo else ():
            results.forget(*job)
        _run(args.corpora, results, jobs, args.draws)
        print("\n\n".join(tables := list(_tables(results))))
        if args.page:
            paste(tables, args.page)
    except earmark.EarmarkError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
