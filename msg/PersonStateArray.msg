# Everyone in view. The header has the input frame's stamp, and the frame of every point and vector.
std_msgs/Header header
PersonState[] people
