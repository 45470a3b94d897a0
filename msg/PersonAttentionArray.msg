# Everyone in view. The header is that of the matching message on `people`.
std_msgs/Header header
PersonAttention[] people
