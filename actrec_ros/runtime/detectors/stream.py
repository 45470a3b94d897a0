"""The detector that runs the streaming network, for all people in one pass."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.tracks import Track
from actrec_ros.models.classifiers.perceptron import compute_sigmoid
from actrec_ros.models.model import Model
from actrec_ros.models.stream_network import RATE_HZ, NetworkOutput, StreamNetwork
from actrec_ros.runtime.decoders.frame_decoder import FrameDecoder
from actrec_ros.runtime.detectors.base import DetectorOutput, TrackedPerson

_TIME_TOLERANCE_S = 0.005  # A frame this much early still serves a step, as timestamps jitter.


class StreamEncoder(Protocol):
    """Turns one kind of track into the network's input."""

    def create_states(self, person_count: int) -> RecordArray:
        """Return the `(person_count,)` states of people of whom no frame has been seen."""

    def encode(self, tracks: Sequence[Track], times: FloatArray, states: RecordArray) -> FloatArray:
        """Return `(people, frames, features)` at `(people, frames)` times, and advance `states`."""


@dataclass
class _PersonStream:
    """One person's state. Step `n` is at `start + n / RATE_HZ`."""

    start: float
    encoder_state: RecordArray
    history: FloatArray
    decoder: FrameDecoder
    step_count: int = 0
    output: DetectorOutput = DetectorOutput()  # noqa: RUF009 (it is immutable)


class StreamDetector:
    """Detects the network's actions and the posture.

    `get_network` gives the network to use with a model, and `create_encoder` its encoder for 2 or 3
    dimensions.
    """

    def __init__(
        self,
        get_network: Callable[[Model], StreamNetwork],
        create_encoder: Callable[[int], StreamEncoder],
    ) -> None:
        self._get_network = get_network
        self._create_encoder = create_encoder
        self._network: StreamNetwork | None = None
        self._streams: WeakKeyDictionary[TrackedPerson, _PersonStream] = WeakKeyDictionary()

    def set_model(self, model: Model) -> None:
        """Use `model` from now on; people's states are kept if its network is the same."""
        network = self._get_network(model)
        if self._network is None or not network.has_weights_of(self._network):
            self._streams.clear()
        self._network = network
        self._dimensions = model.dimensions
        self._encoder = self._create_encoder(model.dimensions)

    def update(self, people: Sequence[TrackedPerson]) -> Sequence[DetectorOutput]:
        """Run each person's steps up to their latest frame, and return their outputs."""
        network = self._network
        assert network is not None, "set_model must be called first"
        people_by_step_count: dict[int, list[TrackedPerson]] = defaultdict(list)
        for person in people:
            if (stream := self._streams.get(person)) is None:
                stream = self._streams[person] = _PersonStream(
                    # After a change of network, earlier motion must not be reported again.
                    person.time if person.tick_count > 1 else float(person.history.times[0]),
                    self._encoder.create_states(1),
                    network.create_history(1),
                    FrameDecoder(network, self._dimensions),
                )
            due_count = count_steps(person.time - stream.start) - stream.step_count
            if due_count > 0:
                people_by_step_count[due_count].append(person)
        for step_count, group in people_by_step_count.items():
            self._run_steps(network, group, step_count)
        return [self._streams[person].output for person in people]

    def _run_steps(
        self, network: StreamNetwork, people: Sequence[TrackedPerson], step_count: int
    ) -> None:
        streams = [self._streams[person] for person in people]
        first_times = [[stream.start + stream.step_count / RATE_HZ] for stream in streams]
        times = np.arange(step_count) / RATE_HZ + first_times
        states = self._encoder.create_states(len(streams))
        for index, stream in enumerate(streams):
            states[index] = stream.encoder_state[0]
        history = np.concatenate([stream.history for stream in streams])
        features = self._encoder.encode([person.history for person in people], times, states)
        output = network.run(features, history)
        idle_confidences = compute_sigmoid(-output.action_logits[:, -1].max(axis=1)).tolist()
        for index, stream in enumerate(streams):
            stream.step_count += step_count
            stream.encoder_state = states[index : index + 1]
            stream.history = history[index : index + 1]
            for step, time in enumerate(times[index].tolist()):
                stream.decoder.update(min(time, people[index].time), output, (index, step))
            stream.output = DetectorOutput(
                stream.decoder.detections,
                stream.decoder.posture,
                output.embedding[index, -1],
                idle_confidence=idle_confidences[index],
            )


def count_steps(duration_s: float) -> int:
    """Return the number of the network's steps in a track of `duration_s`, the first included."""
    return int((duration_s + _TIME_TOLERANCE_S) * RATE_HZ) + 1


def run_on_track(
    network: StreamNetwork, encoder: StreamEncoder, track: Track
) -> tuple[FloatArray, NetworkOutput]:
    """Return the `(steps,)` times of a whole track, and the outputs for it as one person."""
    times = track.times[0] + np.arange(count_steps(float(np.ptp(track.times)))) / RATE_HZ
    features = encoder.encode([track], times[None], encoder.create_states(1))
    return times, network.run(features, network.create_history(1))
