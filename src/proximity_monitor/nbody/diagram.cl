/* The discrete Voronoi diagram in OpenCL C 1.2. diagram.py describes the method and the arrays.
 *
 * One work-item for each sample. Those of a tile read the same sites in the same order, so the
 * reads are broadcast. Work-groups may have any size.
 */

static float3 place_of(__global const float *balls, long tile, int lane)
{
    __global const float *ball = balls + 4 * TILE * tile + lane;
    return (float3)(ball[X], ball[Y], ball[Z]);
}

static uint3 corners_of(__global const uint *corners, long tile, int lane)
{
    __global const uint *first = corners + 3 * TILE * tile + lane;
    return (uint3)(first[0], first[TILE], first[2 * TILE]);
}

static bool share_a_vertex(uint3 a, uint3 b) { return any(a == b || a == b.yzx || a == b.zxy); }

/* `corners` is null unless the sites are the triangles of the samples' own body. */
__kernel void nearest_sites(__global const float *balls, __global const uint *corners,
                            __global const long *tiles, __global const long *starts,
                            __global const long *sites, __global const float *offsets,
                            __global float *gaps, __global uint *governors)
{
    const size_t sample = get_global_id(0), band = sample / TILE;
    const int lane = sample % TILE;
    const float3 place = place_of(balls, tiles[band], lane);
    const uint3 own = corners ? corners_of(corners, tiles[band], lane) : (uint3)(0);
    float least = INFINITY;
    uint governor = 0;
    for (long entry = starts[band]; entry < starts[band + 1]; entry++) {
        const long site = sites[entry];
        const float3 offset = vload3(entry, offsets);
        for (int ball = 0; ball < TILE; ball++) {
            const float3 between = place - (place_of(balls, site, ball) + offset);
            const float gap = sqrt(dot(between, between)) - balls[4 * TILE * site + RADIUS + ball];
            if (gap < least && !(corners && share_a_vertex(own, corners_of(corners, site, ball)))) {
                least = gap;
                governor = (entry - starts[band]) * TILE + ball;
            }
        }
    }
    gaps[sample] = least;
    governors[sample] = governor;
}
