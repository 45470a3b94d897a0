# fusion_node as launched.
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
    # When to publish ROS4HRI's topics; the fused ids are not those of ROS4HRI's bodies.
    ros4hri: "never"
    # The TF frame of the fused positions; if empty, the volume node's.
    fixed_frame: ""
    # The skeletons come from the rig, so a hull that never has one is not a person.
    pose: false
