"""A pytest plugin that keeps the suite short. It changes how tests run, not what they check."""

import gc
import os
import tempfile

import pytest

_held = set()


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        _share_compiled_code(config)
    elif hasattr(os, "sched_setaffinity"):
        _take_own_cores(int(config.workerinput["workerid"][2:]), config.workerinput["workercount"])


def pytest_collection_finish():
    """The collector would otherwise walk all imported libraries, again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def keep_the_built_in_models_code():
    """Most tests use one of a few shapes, which users' models would push out in between."""
    from bayespac._runtime import programs
    from bayespac.model.builtin.linear import linear_classifier

    yield
    for key, compiled in list(programs._in_use.items()):
        flat = key[0] if isinstance(key, tuple) else key
        if getattr(flat, "function", None) is linear_classifier:
            _held.add(compiled)


def _share_compiled_code(config):
    """Workers inherit these settings, and so do notebooks and the processes that tests start."""
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ.update(
        JAX_COMPILATION_CACHE_DIR=folder.name,
        JAX_COMPILATION_CACHE_MAX_SIZE=str(2**32),  # with a limit, JAX locks the folder
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.02",
    )


def _take_own_cores(worker, n_workers):
    """XLA's idle threads spin, at the cost of whichever worker shares their core."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[worker::n_workers] or cores)
