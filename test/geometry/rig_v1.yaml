frame_id: kitchen
frame_rate: 15.0
cameras:
  door:
    image_width: 640
    image_height: 480
    camera_matrix: [500.0, 0.0, 320.0, 0.0, 500.0, 240.0, 0.0, 0.0, 1.0]
    distortion_model: plumb_bob
    distortion_coefficients: [-0.2, 0.0, 0.0, 0.0, 0.0]
    position: [0.0, -4.0, 1.5]
    orientation: [-0.70710678, 0.0, 0.0, 0.70710678]
  ceiling:
    image_width: 800
    image_height: 600
    camera_matrix: [300.0, 0.0, 400.0, 0.0, 300.0, 300.0, 0.0, 0.0, 1.0]
    distortion_model: equidistant
    distortion_coefficients: [0.0, 0.0, 0.0, 0.0]
    position: [0.0, 0.0, 2.5]
    orientation: [1.0, 0.0, 0.0, 0.0]
