# New positions for all the vertices of a BodyMesh. Publish on <topic>/vertices, reliable.

# When the vertices were true, and the frame that they are in.
std_msgs/Header header

# The revision of the BodyMesh that these belong to.
uint64 revision

# x, y, z of each vertex, in metres: as many as that mesh has, in its order.
float32[] vertices
