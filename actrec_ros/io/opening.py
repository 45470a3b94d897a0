"""Opening a recording of any kind. Imports are local, so that only its reader is loaded."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.recording import Recording, SkeletonRecording
from actrec_ros.io.recording_types import is_bag, is_image_directory, is_video, require_rosbags
from actrec_ros.io.tables.skeleton_csv import SkeletonCsv
from actrec_ros.io.unsupported_formats import check_not_url
from actrec_ros.skeleton.frames import Motion


def open_recording(path: Path | str, options: ReadOptions = DEFAULT_OPTIONS) -> Recording:
    """Open a skeleton CSV, a video, a directory of images, a camera directory or a bag.

    Raises:
        InputError: If `path` does not exist, or is no usable recording.
    """
    path = Path(path)
    if not path.exists():
        check_not_url(path)
        raise InputError(f"{path}: there is no such recording.", ErrorCode.UNREADABLE_FILE)
    if is_bag(path):
        require_rosbags(path)
        from actrec_ros.io.bags.topic_selection import open_bag

        return open_bag(path, options)
    if options.rig is None and is_image_directory(path):
        from actrec_ros.io.video.video_recording import ImageDirectory

        return ImageDirectory(path, options)
    if path.is_dir():
        from actrec_ros.geometry.rig_file import read_rig
        from actrec_ros.io.video.camera_directory import CameraDirectory

        return CameraDirectory(path, read_rig(options.rig) if options.rig else None)
    if is_video(path):
        from actrec_ros.io.video.video_recording import VideoFile

        return VideoFile(path, options)
    return SkeletonCsv(path, options)


def collect_motions(recording: SkeletonRecording) -> dict[str, Motion]:
    """Return each person's whole motion by id, in order of first appearance.

    A frame is skipped if its time does not increase, or its joints differ from the person's first.
    """
    times: dict[str, list[float]] = defaultdict(list)
    points: dict[str, list[FloatArray]] = defaultdict(list)
    joints: dict[str, tuple[str, ...]] = {}
    for frame in recording.frames():
        for person, body in zip(frame.people, frame.points, strict=True):
            has_same_joints = joints.setdefault(person, frame.joints) == frame.joints
            if has_same_joints and (not times[person] or frame.time > times[person][-1]):
                times[person].append(frame.time)
                points[person].append(body)
    return {
        person: Motion(np.array(times[person]), joints[person], np.array(points[person]))
        for person in times
    }
