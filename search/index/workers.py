"""Running tasks on all the cores through joblib, or on a Dask cluster."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from earmark.device.errors import EarmarkError

CONNECT_S = 10
TASKS_A_THREAD = 2
MAX_THREADS = 10
"""Unless more are asked for. Each costs about 14 MB, and a search should stay within 300."""


@dataclass(frozen=True)
class Workers:
    jobs: int | None
    client: Any = None

    def run[Task, Result](
        self, work: Callable[[Task], Result], tasks: Sequence[Task], threads: bool = False
    ) -> Iterator[Result]:
        """The results as they come. `threads` suits work that is all NumPy: they share one process's memory."""
        return self._on_cluster(work, iter(tasks)) if self.client else self._on_cores(work, tasks, threads)

    def _on_cores[Task, Result](
        self, work: Callable[[Task], Result], tasks: Sequence[Task], threads: bool
    ) -> Iterator[Result]:
        jobs = self.jobs or min(joblib.cpu_count(), MAX_THREADS if threads else len(tasks))
        options = {"prefer": "threads" if threads else "processes", "batch_size": 1, "max_nbytes": None}
        parallel = joblib.Parallel(max(min(jobs, len(tasks)), 1), return_as="generator_unordered", **options)
        try:
            yield from parallel(map(joblib.delayed(work), tasks))
        except BrokenExecutor as error:
            raise EarmarkError(
                "a worker process died, perhaps for lack of memory; run again with fewer --jobs"
            ) from error

    def _on_cluster[Task, Result](self, work: Callable[[Task], Result], tasks: Iterator[Task]) -> Iterator[Result]:
        """Each task carries all that it needs, so the scheduler can run it again if its worker dies."""
        from distributed import KilledWorker, as_completed
        from distributed.client import FutureCancelledError

        def submitted(count: int) -> list[Any]:
            return [self.client.submit(work, task, pure=False) for task in islice(tasks, count)]

        running, address = as_completed(loop=self.client.loop), self.client.scheduler.address
        try:
            running.update(submitted(TASKS_A_THREAD * max(sum(self.client.nthreads().values()), 1)))
            for future in running:
                yield future.result()
                running.update(submitted(1))
        except KilledWorker as error:
            raise EarmarkError(f"{address}: a task killed one worker after another; see their logs") from error
        except FutureCancelledError as error:
            raise EarmarkError(f"{address}: the scheduler has gone; start it, and run this again") from error


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    if jobs is not None and jobs < 1:
        raise EarmarkError(f"jobs is {jobs}; give 1 or more, or leave it out to use every core")
    if scheduler is not None and not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d{1,5}", scheduler):
        raise EarmarkError(f"{scheduler}: is not the address of a Dask scheduler; give it as tcp://HOST:PORT")
    # The tasks fill the cores, and BLAS's own threads would only get in their way.
    with threadpool_limits(1, "blas"):
        if scheduler is None:
            yield Workers(jobs)
            return
        from distributed import Client, TimeoutError

        try:
            client = Client(scheduler, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise EarmarkError(f"{scheduler}: no Dask scheduler answers; start it, or check the address") from error
        with client:
            try:
                client.wait_for_workers(1, CONNECT_S)
            except TimeoutError as error:
                raise EarmarkError(f"{scheduler}: the cluster has no workers; start some with `dask worker`") from error
            yield Workers(None, client)
