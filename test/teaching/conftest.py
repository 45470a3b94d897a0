from dataclasses import replace

import pytest

from actrec_ros.runtime.registry import METHODS
from actrec_ros.teaching import replays
from test.teaching.robot import SparseBank, load_shipped


@pytest.fixture(scope="module")
def quick_teaching():
    """Teach with a fraction of the bank and one augmented copy, which is several times faster."""
    name = load_shipped().method
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(METHODS, name, replace(METHODS[name], bank=SparseBank()))
        patch.setattr(replays, "_MAX_COPY_COUNT", 1)
        yield
