"""Doing one thing to many files, where one bad file never stops the rest."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from dermotrace.core.errors import UserError
from dermotrace.core.progress import Progress, quietly

Item = TypeVar("Item")
Result = TypeVar("Result")
THREADS = min(os.cpu_count() or 1, 8)


def each(
    items: Sequence[Item],
    job: Callable[[Item], Result],
    problems: list[str],
    progress: Progress = quietly,
    threads: int = THREADS,
) -> Generator[tuple[Item, Result], None, None]:
    """Each item with its result, in order. A user's error goes to `problems` instead.

    Only a few items are in flight at once, so memory stays flat and a cancel is quick.
    """
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque(pool.submit(job, i) for i in items[: threads + 1])
        for done, item in enumerate(items):
            progress(done, len(items))
            if (ahead := done + threads + 1) < len(items):
                running.append(pool.submit(job, items[ahead]))
            try:
                yield item, running.popleft().result()
            except UserError as error:
                problems.append(str(error))
    progress(len(items), len(items))
