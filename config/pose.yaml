# pose_node as launched.
# Copy what you change into a file of your own, and launch with params_file:=.
/**:
  ros__parameters:
    # Configure and activate at start, with no lifecycle manager.
    autostart: true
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
    # The images, as `Image` or `CompressedImage`.
    topic: "/image_raw"
    # A directory with the pose networks; if empty, the user's cache.
    networks: ""
    # Download the networks if the cache lacks them.
    download: false
    # With a rig: volume_node's `people` topic, which tells where to search.
    hulls: ""
