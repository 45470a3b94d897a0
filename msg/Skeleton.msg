# One person's joints.

# Stays the same while the person is tracked. If empty, ids are given by nearest neighbour.
string id

# In the order of the array's `joint_names`. A lost joint is NaN.
geometry_msgs/Point[] joints
