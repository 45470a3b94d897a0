"""Compiles the hot loops with numba, and logs a notice when compilation delays a start."""

import logging
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numba
from numba.core import event

ParametersT = ParamSpec("ParametersT")
ResultT = TypeVar("ResultT")

_CACHED_NOTICE = "Compiling for this computer, which can take a minute. Later starts are quick."
_UNCACHED_NOTICE = (
    "Compiling for this computer, which can take a minute. To keep the result for later starts, "
    "set NUMBA_CACHE_DIR to a directory that this user can write to."
)

logger = logging.getLogger(__name__)


def njit(
    **options: object,
) -> Callable[[Callable[ParametersT, ResultT]], Callable[ParametersT, ResultT]]:
    """Return `numba.njit(**options)`, which drops `cache` if no cache directory is writable."""

    def decorate(function: Callable[ParametersT, ResultT]) -> Callable[ParametersT, ResultT]:
        compile_function: Callable[..., Callable[ParametersT, ResultT]] = numba.njit
        try:
            return compile_function(function, **options)
        except RuntimeError:
            _listener.notice = _UNCACHED_NOTICE
            return compile_function(function, **{**options, "cache": False})

    return decorate


class _CompilationListener(event.Listener):
    """Logs `notice` once, when the first kernel of this package misses the cache."""

    notice = _CACHED_NOTICE
    has_logged = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.has_logged and module.startswith("actrec_ros."):
            self.has_logged = True
            logger.info(self.notice)

    def on_end(self, compilation: event.Event) -> None:
        pass


logger.setLevel(logging.INFO)
_listener = _CompilationListener()
_register_listener: Callable[[str, event.Listener], None] = event.register
_register_listener("numba:compile", _listener)
