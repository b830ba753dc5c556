# How a robot that has a command filter stands in one cycle. In the frame of the array's header.

string name

# Empty when it is not placed by joint states.
string[] joint_names
float64[] positions

# The origin of its tip link.
geometry_msgs/Point tip

# Six rows, one after another, with a column for each joint:
# the velocity of tip, and then the tip link's angular velocity.
float64[] tip_jacobian

# The frames that a twist may be given in, and each one's rotation: nine numbers, row by row.
# The last is the world frame.
string[] frames
float64[] rotations

# The middle of its instrument's shaft, and the unit vector along which that is withdrawn.
# The vector is zero if it has no shaft. shaft_bodies are the shaft and all that it carries.
geometry_msgs/Point shaft_middle
geometry_msgs/Vector3 withdrawal
string[] shaft_bodies
