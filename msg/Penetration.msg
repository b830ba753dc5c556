# One region in which two bodies overlap, or one body overlaps itself.
# Metres, in the frame of the array's header.

# Proximity's EXACT, or its CUT_SHORT if the separation was still growing when the search ended.
uint8 status

# The translation of body a that clears this region. It is local, and may not be the least.
geometry_msgs/Vector3 separation

# The middle of the region.
geometry_msgs/Point point

# The triangles of each side that cross the other there, or are inside it.
uint32[] triangles_a
uint32[] triangles_b
