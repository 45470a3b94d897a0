"""One camera's real video as a rig's recording: the image stands in the room as a flat screen."""

import cv2
import numpy as np

from actrec_ros.geometry.rig import Rig
from actrec_ros.io.video.decoding import VideoReader
from actrec_ros.simulation.rooms import make_look_at_camera
from actrec_ros.volume.frames import CameraFrames

FPS = 25.0
METRES_PER_PIXEL = 0.024  # of a Weizmann clip, whose people stand about 72 pixels tall
FLOOR_ROW = 122
CAMERA_POSITIONS = ((-2.6, -4.0, 1.9), (2.6, -4.0, 1.6), (0.2, -4.6, 2.3))
RIG = Rig(
    tuple(
        make_look_at_camera(f"cam{number}", position, (0, 0, 1), 400, 300, 380.0)
        for number, position in enumerate(CAMERA_POSITIONS, 1)
    )
)


def to_room(pixels):
    """Return the positions of the clip's `(n, 2)` pixels in the room, on the plane y = 0."""
    columns, rows = np.transpose(pixels)
    return np.column_stack([columns - 90, 0 * rows, FLOOR_ROW - rows]) * METRES_PER_PIXEL


def render_rig_frames(clip, rig=RIG):
    corners = np.float32([(0, 0), (180, 0), (180, 144), (0, 144)])
    homographies = {
        camera.name: cv2.getPerspectiveTransform(
            corners, np.float32(camera.project(to_room(corners))[0])
        )
        for camera in rig.cameras
    }
    frames = []
    for image in VideoReader(clip).read_images():
        images = {
            name: cv2.warpPerspective(image, matrix, (400, 300), borderMode=cv2.BORDER_REPLICATE)
            for name, matrix in homographies.items()
        }
        frames.append(CameraFrames(len(frames) / FPS, images))
    return frames
