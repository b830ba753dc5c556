/* The 2.5D overlap test in OpenCL C 1.2. visibility.py and footprints.py describe the method and
 * define the upper-case constants. One work-item for each triangle, in groups of any size.
 * `buffer` has a depth buffer of `words` words for each colour that is being drawn.
 */

#pragma OPENCL FP_CONTRACT OFF /* Each pass must find the same depth at a pixel. */

/* Whether the pixel is covered, and the least depth there from the front and from the back. */
static bool depths_at(__global const float *print, int x, int y, int2 *depths)
{
    for (int edge = EDGES; edge < EDGES + 9; edge += 3)
        if (print[edge] * x + print[edge + 1] * y > print[edge + 2])
            return false;
    const float plane = print[SLOPE_X] * x + print[SLOPE_Y] * y;
    const float near = fmax(plane + print[BELOW], print[NEAR]);
    const float far = fmin(plane + print[ABOVE], print[FAR]);
    *depths = convert_int2(floor((float2)(near, -far) * (float)DEPTH_STEPS));
    return near <= far;
}

/* Atomics change one word at a time, so a pixel's three are settled in three passes. */
static void draw_side(volatile __global int *side, int depth, int item, int phase)
{
    if (phase == DRAW_FIRST)
        atomic_min(side + FIRST, depth);
    else if (phase == DRAW_OWNER && side[FIRST] == depth)
        atomic_min(side + OWNER, item);
    else if (phase == DRAW_SECOND && side[OWNER] != item)
        atomic_min(side + SECOND, depth);
}

__kernel void draw(__global const float *prints, __global const uchar *layers, int begin, int end,
                   int phase, int width, int words, volatile __global int *buffer)
{
    const int item = begin + get_global_id(0);
    if (item >= end)
        return;
    buffer += layers[item] * words;
    __global const float *print = prints + (size_t)item * FOOTPRINT;
    int2 depths;
    for (int y = print[BOTTOM]; y <= (int)print[TOP]; y++) {
        for (int x = print[LEFT]; x <= (int)print[RIGHT]; x++) {
            if (depths_at(print, x, y, &depths)) {
                draw_side(buffer + 2 * (y * width + x) * SIDE, depths.x, item, phase);
                draw_side(buffer + (2 * (y * width + x) + 1) * SIDE, depths.y, item, phase);
            }
        }
    }
}

/* No triangle at this pixel that shares none of these corners is nearer. */
static int nearest_stranger(__global const int *side, __global const uint *triangles, uint3 own)
{
    if (side[OWNER] == EMPTY)
        return EMPTY;
    const uint3 other = vload3(side[OWNER], triangles);
    return side[any(own == other || own == other.yzx || own == other.zxy) ? SECOND : FIRST];
}

static bool is_clear(__global const float *print, __global const uint *triangles, uint3 own,
                     int width, __global const int *buffer)
{
    int2 depths;
    for (int y = print[BOTTOM]; y <= (int)print[TOP]; y++) {
        for (int x = print[LEFT]; x <= (int)print[RIGHT]; x++) {
            __global const int *pixel = buffer + 2 * (y * width + x) * SIDE;
            if (depths_at(print, x, y, &depths)
                && -depths.y >= nearest_stranger(pixel, triangles, own)
                && -depths.x >= nearest_stranger(pixel + SIDE, triangles, own))
                return false;
        }
    }
    return true;
}

__kernel void acquit(__global const float *prints, __global const uint *triangles, int count,
                     int first_colour, int colours, int width, int words,
                     __global const int *buffer, __global uint *suspects)
{
    const size_t item = get_global_id(0);
    if (item >= count)
        return;
    const uint3 own = vload3(item, triangles);
    uint left = suspects[item];
    for (int layer = 0; layer < colours; layer++) {
        const uint bit = 1u << (first_colour + layer);
        if (left & bit
            && is_clear(prints + item * FOOTPRINT, triangles, own, width, buffer + layer * words))
            left ^= bit;
    }
    suspects[item] = left;
}
