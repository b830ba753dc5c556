# All that one robot feels, for one force output, on proximity/force_samples/<output>.
# It goes from distance_field_node to safety_node, and is flat because it is read at 1 kHz.
# It is not scaled, capped or gated: never send it to a device.

# When it was computed, and the output's axes_frame.
std_msgs/Header header

# Stamp of the robot's newest pose, which this answers.
builtin_interfaces/Time pose_stamp

# False when there is no force that can be trusted. The numbers are then zero.
bool valid
# Why not.
string reason

# Newtons, and newton-metres about the origin of the output's reference_link.
float64 force_x
float64 force_y
float64 force_z
float64 torque_x
float64 torque_y
float64 torque_z

# The sums over the pairs that are in contact, in N/m and N s/m.
float64 stiffness
float64 damping
