"""From camera frames to an observation of each person."""

from collections.abc import Sequence

from actrec_ros.core.observations import Observation
from actrec_ros.core.support.arrays import RecordArray
from actrec_ros.volume.cells import make_hull_rows
from actrec_ros.volume.frames import Body, CameraFrames
from actrec_ros.volume.people.finder import PeopleFinder


class VolumeObserver:
    """Finds people, and measures their hulls as records of `HULL_DTYPE`."""

    def __init__(self, finder: PeopleFinder) -> None:
        self.finder = finder

    def observe(self, frame: CameraFrames) -> list[Observation]:
        """Return everyone in view in the next frame."""
        bodies = self.finder.update(frame)
        return [
            Observation(body.person, row, (body.x, body.y, body.height / 2), body.height)
            for body, row in zip(bodies, self.make_rows(bodies), strict=True)
        ]

    def reset(self) -> None:
        """Discard all tracks, because time has restarted."""
        self.finder.reset()

    def make_rows(self, bodies: Sequence[Body]) -> RecordArray:
        """Return a record for each body of the next frame."""
        return make_hull_rows(bodies)
