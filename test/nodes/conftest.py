import pytest

from test.nodes.feeding import Feed
from test.nodes.harness import open_private_graph


@pytest.fixture(scope="module")
def shared_skeleton_feed():
    """One `skeleton_node` with default parameters for a whole module, as its start-up is slow."""
    with open_private_graph() as graph:
        graph.start("skeleton_node")
        yield Feed.from_skeletons(graph)
        assert graph.processes[0].stop() == 0


@pytest.fixture
def feed(shared_skeleton_feed):
    """The shared node's feed, with nothing received yet and a gap that ends all tracks."""
    feed = shared_skeleton_feed
    feed.time += 100
    feed.actions.clear()
    feed.states.clear()
    feed.graph.processes[0].clear_log()
    yield feed
    assert "Traceback" not in feed.graph.processes[0].log
