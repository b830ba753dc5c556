# What one link or tool feels from one structure.

# A tool's name, or <robot>/<link>.
string body
string structure

# Searched for at the node's rate. If body has moved since, it is carried along and APPROXIMATE,
# and only its stamps, distance, clearance, error, drift and point_a are brought up to date.
Proximity closest

# Newtons and newton-metres on body, in the axes of the array's frame. Zero in free space.
geometry_msgs/Wrench wrench

# The point that the torque is about: the origin of body.
geometry_msgs/Point point

# Area of the structure's surface that is in contact, in square metres.
float64 area

# False when the force could not be found, as when body has no field.
# Do not display such a wrench to a hand. The distance in closest still holds.
bool reliable
