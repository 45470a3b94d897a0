import numpy as np

from actrec_ros.core.track_manager import extract_tracks
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.observer import SkeletonObserver

MOTION = perform(["standing"]).motion
NEAR = MOTION.points[0]
FAR = MOTION.points[0] + (3, 0, 0)


def track_scenes(*scenes):
    """Return the tracks of 20 frames of each scene, which maps ids to bodies."""
    repeated = [scene for scene in scenes for _ in range(20)]
    frames = (
        SkeletonFrame(index / 30, tuple(scene), MOTION.joints, np.array([*scene.values()]))
        for index, scene in enumerate(repeated)
    )
    return extract_tracks(frames, SkeletonObserver())


def test_still_people_who_swap_ids_keep_their_tracks():
    tracks = track_scenes({"1": NEAR, "2": FAR}, {"2": NEAR, "1": FAR})
    assert ["".join(ids[[0, -1]]) for ids, _ in tracks] == ["12", "21"]
    assert all(np.ptp(track.rows["body"], axis=0).max() == 0 for _, track in tracks)


def test_an_id_that_jumps_starts_a_new_track():
    assert [len(track.times) for _, track in track_scenes({"1": NEAR}, {"1": FAR})] == [20, 20]
