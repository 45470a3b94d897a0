import numpy as np

from actrec_ros.api import open_model
from actrec_ros.runtime.model_loading import SHIPPED_DIRECTORY


def test_a_batch_of_people_frame_by_frame_equals_each_person_at_once():
    network = open_model("default").network
    features = np.random.default_rng(0).normal(0, 0.3, (3, 80, network.feature_count)).astype("f4")
    history = network.create_history(3)
    steps = [network.run(features[:, [frame]], history).action_logits for frame in range(80)]
    for person, actual in enumerate(np.concatenate(steps, axis=1)):
        expected = network.run(features[[person]], network.create_history(1)).action_logits[0]
        np.testing.assert_allclose(actual, expected, atol=2e-3)


def test_shipped_weights_take_less_than_8_mb():
    paths = [path for path in SHIPPED_DIRECTORY.iterdir() if path.suffix in (".actrec", ".npz")]
    assert 0 < sum(path.stat().st_size for path in paths) < 8e6
