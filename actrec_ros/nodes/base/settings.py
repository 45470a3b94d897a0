"""The parameters of each node. Tests compare docs/nodes.md and config/ with this module."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.limits import MAX_CAMERAS
from actrec_ros.geometry.rig import Rig
from actrec_ros.geometry.rig_file import read_rig
from actrec_ros.io.messages.options import TrackerOptions
from actrec_ros.nodes.base.parameters import (
    NodeSettings,
    define_parameter,
    define_per_action_parameter,
)

_ROS4HRI_MODES = ("auto", "always", "never")


@dataclass(frozen=True)
class ReportingSettings(NodeSettings):
    """The parameters of the nodes that publish actions."""

    actions: tuple[str, ...] = define_parameter(
        (), "The actions to publish; all if empty.", is_live=True
    )
    min_confidence: float = define_parameter(
        0.0, "The minimum confidence of a published action.", limits=(0, 1), is_live=True
    )
    min_confidence_by_action: Mapping[str, float] = define_per_action_parameter(
        "min_confidence", "Overrides `min_confidence` for one action.", limits=(0, 1)
    )
    max_range: float = define_parameter(
        0.0,
        "Metres from the sensor, or the rig's origin, beyond which people are ignored; 0 is any.",
        limits=(0, 1000),
        is_live=True,
    )
    require_attention: bool = define_parameter(
        False,
        "Publish a signal, such as a wave, only from someone who faces the sensor.",
        is_live=True,
    )
    still_down_timeout_s: float = define_parameter(
        10.0,
        "Seconds after which an incident becomes `still_down`.",
        limits=(0, 86400),
        is_live=True,
    )
    zones_file: str = define_parameter(
        "", "A file of named zones, in some of which lying is expected; none if empty."
    )
    ros4hri: str = define_parameter(
        "auto",
        "When to publish ROS4HRI's topics; `auto` is where no other node does.",
        choices=_ROS4HRI_MODES,
    )


@dataclass(frozen=True)
class RecognitionSettings(ReportingSettings):
    """The parameters that `skeleton_node` and `volume_node` share."""

    model: str = define_parameter(
        "default",
        "A model file, or `default` for the shipped one that suits the input.",
        is_live=True,
    )
    data_folder: str = define_parameter(
        "", "Where taught examples and corrections are kept; if empty, under `$ROS_HOME/actrec`."
    )
    evidence_directory: str = define_parameter(
        "", "Where the seconds around each event and incident are saved; nowhere if empty."
    )
    evidence_images: bool = define_parameter(False, "Also save the camera's images as evidence.")
    evidence_max_mb: float = define_parameter(
        500.0,
        "The maximum size of the evidence; the oldest is deleted first.",
        limits=(0.01, 100000),
    )


@dataclass(frozen=True)
class SkeletonSettings(RecognitionSettings):
    """The parameters of `skeleton_node`."""

    topic: str = define_parameter(
        "body_tracking_data", "The tracker's topic, of any supported type."
    )
    layout: str = define_parameter(
        "", "The joint order where messages name no joints: a layout, or names with commas."
    )
    fixed_frame: str = define_parameter(
        "", "A static TF frame with +Z up, such as `odom`, in which positions are published."
    )
    up: str = define_parameter(
        "", "The input's axis that points up, such as `z` or `-y`; if empty, it is estimated."
    )
    swap_sides: bool = define_parameter(False, "Exchange left and right, for a mirrored image.")
    aspect_ratio: float = define_parameter(
        0.0,
        "The image's width over its height, for points given as fractions of it.",
        limits=(0, 10),
    )
    camera_info_topic: str = define_parameter(
        "", "For 2D input: the camera's `CameraInfo`; if empty, it is found beside the images."
    )
    depth_topic: str = define_parameter(
        "", "For 2D input: a depth image that is aligned with the camera's; none if empty."
    )
    horizontal_fov_deg: float = define_parameter(
        0.0,
        "For 2D input: the field of view of a camera with no calibration; 0 is unknown.",
        limits=(0, 179),
    )

    def get_tracker_options(self) -> TrackerOptions:
        """Return the settings that say how to read the tracker."""
        return TrackerOptions(
            topic=self.topic,
            layout=self.layout,
            fixed_frame=self.fixed_frame,
            up=self.up,
            swap_sides=self.swap_sides,
            aspect_ratio=self.aspect_ratio,
            horizontal_fov=self.horizontal_fov_deg,
        )


@dataclass(frozen=True)
class RigSettings(NodeSettings):
    """The parameters of the nodes that read a rig."""

    rig: str = define_parameter(
        "", "The rig file; if empty, `CameraInfo` and TF calibrate the `cameras`."
    )
    cameras: tuple[str, ...] = define_parameter(
        (), "The cameras' names; if empty, all of the rig file's."
    )
    image_topic: str = define_parameter(
        "{camera}/image_raw", "Each camera's images or masks, as `Image` or `CompressedImage`."
    )
    fixed_frame: str = define_parameter(
        "", "With no rig file: the TF frame with the floor at z = 0; if empty, the tree's root."
    )
    rectified: str = define_parameter(
        "auto",
        "With no rig file: whether images are `rectified` or `raw`; `auto` goes by the topic.",
        choices=("auto", "raw", "rectified"),
    )

    def load_rig(self) -> Rig | None:
        """Return the selected `cameras` of the rig file, or None if there is no file.

        Raises `InputError` if the parameters do not describe 2 to `MAX_CAMERAS` cameras.
        """
        if "{camera}" not in self.image_topic:
            message = "parameter 'image_topic' must contain {camera}, for each camera's name."
            raise InputError(message, ErrorCode.INVALID_ARGUMENT)
        rig = read_rig(Path(self.rig).expanduser()) if self.rig else None
        if rig and self.cameras:
            for name in self.cameras:
                if name not in rig.names:
                    message = f"{self.rig}: no camera {name}, only {', '.join(rig.names)}."
                    raise InputError(message, ErrorCode.INVALID_ARGUMENT)
            cameras = tuple(camera for camera in rig.cameras if camera.name in self.cameras)
            rig = replace(rig, cameras=cameras)
        if not 2 <= len(self.get_image_topics(rig)) <= MAX_CAMERAS:
            raise InputError(
                f"this node needs 2 to {MAX_CAMERAS} cameras: set the parameter 'rig' to a rig "
                "file, or 'cameras' to the names of those that CameraInfo and TF calibrate.",
                ErrorCode.INVALID_ARGUMENT,
            )
        return rig

    def get_image_topics(self, rig: Rig | None) -> dict[str, str]:
        """Return each camera's image topic, by camera name."""
        names = rig.names if rig else self.cameras
        return {name: self.image_topic.replace("{camera}", name) for name in names}


@dataclass(frozen=True)
class VolumeSettings(RigSettings, RecognitionSettings):
    """The parameters of `volume_node`."""

    background: str = define_parameter(
        "", "A directory of each camera's video of the empty room; if empty, the first image."
    )
    voxel_size: float = define_parameter(0.03, "A voxel's side, in metres.", limits=(0.01, 0.06))
    bounds: tuple[float, ...] = define_parameter(
        (), "The floor to watch: x_min, y_min, x_max, y_max in metres; if empty, all that is seen."
    )


@dataclass(frozen=True)
class SilhouetteSettings(NodeSettings):
    """The parameters of `silhouette_node`."""

    image_topic: str = define_parameter("image_raw", "The images, as `Image` or `CompressedImage`.")


@dataclass(frozen=True)
class PoseSettings(RigSettings):
    """The parameters of `pose_node`, which reads a rig if `rig` or `cameras` is set."""

    topic: str = define_parameter("image_raw", "The images, as `Image` or `CompressedImage`.")
    networks: str = define_parameter(
        "", "A directory with the pose networks; if empty, the user's cache."
    )
    download: bool = define_parameter(False, "Download the networks if the cache lacks them.")
    hulls: str = define_parameter(
        "", "With a rig: volume_node's `people` topic, which tells where to search."
    )


@dataclass(frozen=True)
class FusionSettings(ReportingSettings):
    """The parameters of `fusion_node`."""

    ros4hri: str = define_parameter(
        "never",
        "When to publish ROS4HRI's topics; the fused ids are not those of ROS4HRI's bodies.",
        choices=_ROS4HRI_MODES,
    )
    fixed_frame: str = define_parameter(
        "", "The TF frame of the fused positions; if empty, the volume node's."
    )
    pose: bool = define_parameter(
        False, "The skeletons come from the rig, so a hull that never has one is not a person."
    )
