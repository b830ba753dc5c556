# One place where the two bodies of a Proximity are near or overlap.
# Each field means what it does there, for this place.

# One of Proximity's constants. A region of overlap other than the deepest is APPROXIMATE: its
# depth is not understated, and it has no triangles, so velocity_b leaves out deformation.
uint8 status

float64 distance
float64 clearance

geometry_msgs/Point point_a
geometry_msgs/Point point_b
geometry_msgs/Vector3 normal

int32 triangle_a
int32 triangle_b

geometry_msgs/Vector3 velocity_a
geometry_msgs/Vector3 velocity_b
float64 closing_speed
float64 time_to_contact

# In the order of the pair's joint_names and joint_names_b.
float64[] jacobian
float64[] jacobian_b
