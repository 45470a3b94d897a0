"""Thread pools for work that releases the GIL, and the limit on BLAS threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits

ResultT = TypeVar("ResultT")

_MIN_PARALLEL_JOB_COUNT = 8  # Teaching one gesture stays on one of the robot's cores.


def map_in_threads(
    function: Callable[..., ResultT], jobs: Sequence[tuple[object, ...]]
) -> Iterable[ResultT]:
    """Yield `function(*job)` for each job, in order."""
    if len(jobs) < _MIN_PARALLEL_JOB_COUNT:
        return (function(*job) for job in jobs)
    from joblib import Parallel, delayed

    pool = Parallel(-1, prefer="threads", return_as="generator")
    results: Iterable[ResultT] = pool(delayed(function)(*job) for job in jobs)
    return results


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run the block, or the decorated function, with one BLAS thread.

    BLAS threads spin while they wait for each other, which is very slow on busy cores.
    """
    import scipy.linalg  # noqa: F401 (SciPy has its own BLAS, which must be loaded to be limited)

    with threadpool_limits(1, user_api="blas"):
        yield
