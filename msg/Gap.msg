# How far apart two robots or free tools are at least, even if none of their pairs is listed.

string owner_a
string owner_b

# A lower bound on the clearance of all their pairs, from boxes. It is loose when they are near.
float64 clearance
