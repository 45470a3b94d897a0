# volume_node as launched. It needs `rig` or `cameras`.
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
    # The rig file; if empty, `CameraInfo` and TF calibrate the `cameras`.
    rig: ""
    # The cameras' names; if empty, all of the rig file's.
    # cameras: [cam1, cam2, cam3]
    # Each camera's images or masks, as `Image` or `CompressedImage`.
    image_topic: "/{camera}/image_raw"
    # With no rig file: the TF frame with the floor at z = 0; if empty, the tree's root.
    fixed_frame: ""
    # With no rig file: whether images are `rectified` or `raw`; `auto` goes by the topic.
    rectified: "auto"
    # A directory of each camera's video of the empty room; if empty, the first image.
    background: ""
    # A voxel's side, in metres.
    voxel_size: 0.03
    # The floor to watch: x_min, y_min, x_max, y_max in metres; if empty, all that is seen.
    # bounds: [-3.0, -2.0, 3.0, 2.0]
