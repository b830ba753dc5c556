# One structure as one link or tool feels it nearby: a plane with a spring behind it.
# With p the present place of body_point, and t the seconds since the array's stamp:
#   depth = normal . (plane_point + t * plane_velocity - p)
#   force = stiffness * max(depth, 0) * normal, acting at p

# A tool's name, or <robot>/<link>.
string body
# The robot that it is part of; otherwise its own name.
string robot
string structure

# Where the force acts: in the frame of body, and in the array's frame at the array's stamp.
geometry_msgs/Point body_point
geometry_msgs/Point point

# A point of the plane, which includes the structure's margin, and how the tissue moves there.
geometry_msgs/Point plane_point
geometry_msgs/Vector3 plane_velocity

# Unit vector out of the tissue.
geometry_msgs/Vector3 normal

# The structure's law, in N/m, N s/m and as a coefficient. Not scaled or limited for any device.
float64 stiffness
float64 damping
float64 friction

# Release the force at this time, unless a newer model has come.
builtin_interfaces/Time valid_until
