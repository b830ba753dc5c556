# One velocity-damper row: how fast a robot may close on one contact.
# Metres, radians and seconds, in the frame of the array's header. In either space:
#   jacobian . joint velocities >= lower_bound
#   linear . v + angular . w    >= lower_bound

# The robot or tool whose motion is limited, its body that has the contact, and the other body.
# A contact between two robots gives each a row, with half of the closing speed allowed.
string robot
string body_a
string body_b

# One of Proximity's kinds. Between links of one robot, only the joint-space row holds.
uint8 kind

# As of the array's stamp.
float64 distance
float64 clearance
float64 stop_distance
float64 slow_distance

# The contact's place on body_a, and the velocity of its place on body_b.
geometry_msgs/Point point
geometry_msgs/Vector3 tissue_velocity

# Never above zero, so standing still is always allowed. Tissue velocity is counted in it.
float64 lower_bound

# For body_a's twist: w, and the velocity v of the body's point that is at the frame's origin.
# linear is the unit vector in which body_a gains room, and angular is point x linear.
geometry_msgs/Vector3 linear
geometry_msgs/Vector3 angular

# Both are empty when the robot is not placed by joint states.
string[] joint_names
float64[] jacobian
