# What one link or tool feels from one structure.

# A tool's name, or <robot>/<link>.
string body
string structure

Proximity closest

# Newtons and newton-metres on body, in the axes of the array's frame. Zero in free space.
geometry_msgs/Wrench wrench

# The point that the torque is about: the origin of body.
geometry_msgs/Point point

# Area of the structure's surface that is in contact, in square metres.
float64 area

# False when the contact is deeper than the distance field can see, or body has no field yet.
# Do not display such a wrench to a hand. The distance in closest still holds.
bool reliable
