# skeleton_node as launched. The tracker's file in trackers/ overrides this one.
# Copy what you change into a file of your own, and launch with params_file:=.
/**:
  ros__parameters:
    # Configure and activate at start, with no lifecycle manager.
    autostart: true
    # The actions to publish; all if empty.
    # actions: [wave_hands, raise_hand]
    # The minimum confidence of a published action.
    min_confidence: 0.0
    # Overrides `min_confidence` for one action.
    # min_confidence.beckon: 0.9
    # Metres from the sensor, or the rig's origin, beyond which people are ignored; 0 is any.
    max_range: 0.0
    # Publish a signal, such as a wave, only from someone who faces the sensor.
    require_attention: false
    # Seconds after which an incident becomes `still_down`.
    still_down_timeout_s: 10.0
    # A file of named zones, in some of which lying is expected; none if empty.
    zones_file: ""
    # When to publish ROS4HRI's topics; `auto` is where no other node does.
    ros4hri: "auto"
    # A model file, or `default` for the shipped one that suits the input.
    model: "default"
    # Where taught examples and corrections are kept; if empty, under `$ROS_HOME/actrec`.
    data_folder: ""
    # Where the seconds around each event and incident are saved; nowhere if empty.
    evidence_directory: ""
    # Also save the camera's images as evidence.
    evidence_images: false
    # The maximum size of the evidence; the oldest is deleted first.
    evidence_max_mb: 500.0
    # The tracker's topic, of any supported type.
    topic: "/body_tracking_data"
    # The joint order where messages name no joints: a layout, or names with commas.
    layout: ""
    # A static TF frame with +Z up, such as `odom`, in which positions are published.
    fixed_frame: ""
    # The input's axis that points up, such as `z` or `-y`; if empty, it is estimated.
    up: ""
    # Exchange left and right, for a mirrored image.
    swap_sides: false
    # The image's width over its height, for points given as fractions of it.
    aspect_ratio: 0.0
    # For 2D input: the camera's `CameraInfo`; if empty, it is found beside the images.
    camera_info_topic: ""
    # For 2D input: a depth image that is aligned with the camera's; none if empty.
    depth_topic: ""
    # For 2D input: the field of view of a camera with no calibration; 0 is unknown.
    horizontal_fov_deg: 0.0
