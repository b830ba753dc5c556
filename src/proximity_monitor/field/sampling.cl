/* Field look-up and surface sampling in OpenCL C 1.2, with neither doubles nor images.
 *
 * grid.py and sampling.py describe the method and define the upper-case constants.
 * Lengths are in cells. Work-groups may have any size that is a power of two; the samples are the
 * same for all. Only the order of the kept pieces varies, and the host sorts those.
 */

typedef struct {
    __global const int *table;
    __global const float *values;
    int3 bricks;
    float3 low, high; /* the body's corners */
} Grid;

typedef struct { float3 a, b, c; } Piece;

typedef struct { float4 x, y, z; } Transform; /* the top three rows of a pose */

typedef struct {
    bool stored;
    float value; /* only a lower bound unless stored */
    float3 slope;
} Reading;

typedef struct {
    float values[CLOSEST_SIZE];
    int triangle; /* or -1 */
} Closest;

typedef struct {
    float window, spacing;
    uint room; /* pieces beyond this many are only counted */
    volatile __global uint *count;
    __global float *corners;
    __global int *owners;
} Kept;

static Reading look_up(const Grid *grid, float3 point)
{
    Reading reading = {false, 0.0f, (float3)(0.0f)};
    const float3 to_body = fmax(fmax(grid->low - point, point - grid->high), 0.0f);
    reading.value = sqrt(dot(to_body, to_body));
    if (!all(point >= 0.0f && point < convert_float3(grid->bricks * BRICK)))
        return reading;
    const int3 node = convert_int3(point), place = node / BRICK, within = node % BRICK;
    const int brick = grid->table[(place.x * grid->bricks.y + place.y) * grid->bricks.z + place.z];
    if (brick < 0) {
        reading.value = fmax(reading.value, (float)-brick);
        return reading;
    }
    __global const float *at =
        grid->values + ((brick * SIDE + within.x) * SIDE + within.y) * SIDE + within.z;
    const float3 share = point - convert_float3(node);
    /* The cell's four edges along z: the value on each, and its rise. */
    const float4 start = (float4)(at[0], at[SIDE], at[SIDE * SIDE], at[SIDE * SIDE + SIDE]);
    at += 1;
    const float4 rise = (float4)(at[0], at[SIDE], at[SIDE * SIDE], at[SIDE * SIDE + SIDE]) - start;
    const float4 edge = start + share.z * rise;
    const float2 across = edge.odd - edge.even, ends = edge.even + share.y * across;
    const float2 rises = rise.even + share.y * (rise.odd - rise.even);
    reading.stored = true;
    reading.value = mix(ends.x, ends.y, share.x);
    reading.slope =
        (float3)(ends.y - ends.x, mix(across.x, across.y, share.x), mix(rises.x, rises.y, share.x));
    return reading;
}

/* One work-item for each point. NaN where no brick is stored. */
__kernel void interpolate(__global const int *table, __global const float *values, int4 bricks,
                          float8 body, __global const float *points, uint count,
                          __global float *result)
{
    const size_t index = get_global_id(0);
    if (index >= count)
        return;
    const Grid grid = {table, values, bricks.xyz, body.s012, body.s456};
    const Reading reading = look_up(&grid, vload3(index, points));
    result[index] = reading.stored ? reading.value : NAN;
}

static float squared(float3 v) { return dot(v, v); }

static float3 in_grid(Transform to_grid, float3 vertex)
{
    const float4 point = (float4)(vertex, 1.0f);
    return (float3)(dot(to_grid.x, point), dot(to_grid.y, point), dot(to_grid.z, point));
}

static Piece triangle_at(__global const float *vertices, __global const uint *triangles,
                         size_t index, Transform to_grid)
{
    const uint3 corners = vload3(index, triangles);
    const Piece piece = {in_grid(to_grid, vload3(corners.x, vertices)),
                         in_grid(to_grid, vload3(corners.y, vertices)),
                         in_grid(to_grid, vload3(corners.z, vertices))};
    return piece;
}

static float3 centroid(Piece t) { return (t.a + t.b + t.c) * (1.0f / 3.0f); }

static Piece turned(Piece t)
{
    const Piece next = {t.b, t.c, t.a};
    return next;
}

static Piece longest_first(Piece t)
{
    Piece best = t;
    for (int turn = 0; turn < 2; turn++) {
        t = turned(t);
        if (squared(t.b - t.a) > LONGER * squared(best.b - best.a))
            best = t;
    }
    return best;
}

static Piece half_of(Piece t, bool second)
{
    const float3 middle = 0.5f * (t.a + t.b);
    const Piece part = {second ? middle : t.a, second ? t.b : middle, t.c};
    return part;
}

static Closest no_samples(float reach)
{
    Closest closest;
    for (int column = 0; column < CLOSEST_SIZE; column++)
        closest.values[column] = column == LEAST ? reach : 0.0f;
    closest.triangle = -1;
    return closest;
}

/* Read the field at a piece's centre. Returns how near any of the piece may be. */
static float probe(const Grid *grid, Piece t, int triangle, Closest *closest)
{
    const float3 centre = centroid(t);
    const Reading reading = look_up(grid, centre);
    if (reading.stored && reading.value < closest->values[LEAST]) {
        closest->values[LEAST] = reading.value;
        vstore3(centre, 0, closest->values + POINT);
        vstore3(reading.slope, 0, closest->values + SLOPE);
        closest->triangle = triangle;
    }
    return reading.value
           - sqrt(fmax(squared(t.a - centre), fmax(squared(t.b - centre), squared(t.c - centre))));
}

static bool matters(float nearest, const Kept *kept, const Closest *closest)
{
    return nearest < fmax(kept->window + 2.0f * SLACK, closest->values[LEAST] - SAMPLE_RADIUS);
}

static bool is_sample(Piece longest_edge_first, const Kept *kept)
{
    return squared(longest_edge_first.b - longest_edge_first.a) <= kept->spacing * kept->spacing;
}

static void keep(const Kept *kept, Piece t, int triangle)
{
    const uint place = atomic_inc(kept->count);
    if (place >= kept->room)
        return;
    kept->owners[place] = triangle;
    vstore3(t.a, 3 * place, kept->corners);
    vstore3(t.b, 3 * place + 1, kept->corners);
    vstore3(t.c, 3 * place + 2, kept->corners);
}

/* This work-item's share of a triangle: the bits of its number choose the first halves. */
static void sample_share(const Grid *grid, Piece piece, int triangle, const Kept *kept,
                         Closest *closest)
{
    uint path = get_local_id(0);
    for (uint sharers = get_local_size(0); sharers > 1; sharers /= 2, path /= 2) {
        piece = longest_first(piece);
        if (is_sample(piece, kept))
            break;
        piece = half_of(piece, path & 1);
    }
    if (path)
        return; /* The triangle has fewer pieces than the group has work-items. */

    Piece stack[MAX_HALVINGS];
    for (int waiting = 0;; piece = stack[--waiting]) {
        float nearest;
        while (matters(nearest = probe(grid, piece, triangle, closest), kept, closest)) {
            piece = longest_first(piece);
            if (is_sample(piece, kept) || waiting == MAX_HALVINGS) {
                if (nearest < kept->window && kept->room)
                    keep(kept, piece, triangle);
                break;
            }
            stack[waiting++] = half_of(piece, true);
            piece = half_of(piece, false);
        }
        if (!waiting)
            return;
    }
}

static Closest closer(Closest a, Closest b) { return b.values[LEAST] < a.values[LEAST] ? b : a; }

/* Put the closest sample of the group's work-items into the group's row of `result`. */
static void reduce_group(Closest own, __local Closest *shared, __global Closest *result)
{
    const size_t item = get_local_id(0);
    shared[item] = own;
    for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < stride)
            shared[item] = closer(shared[item], shared[item + stride]);
    }
    if (item == 0)
        result[get_group_id(0)] = shared[0];
}

/* Each work-item rejects or passes TRIANGLES_PER_ITEM triangles. Few pass, and each of those
 * may hold thousands of samples, so the whole group then shares the work of each. */
__kernel void sample_surface(__global const int *table, __global const float *values, int4 bricks,
                             float8 body, __global const float *vertices,
                             __global const uint *triangles, uint count, Transform to_grid,
                             float reach, float window, float spacing, uint room,
                             volatile __global uint *kept_count, __global float *corners,
                             __global int *owners, __local uint *passed, __local Closest *shared,
                             __global Closest *partial)
{
    const Grid grid = {table, values, bricks.xyz, body.s012, body.s456};
    const Kept kept = {window, spacing, room, kept_count, corners, owners};
    const uint item = get_local_id(0), size = get_local_size(0);
    const uint first = get_group_id(0) * size * TRIANGLES_PER_ITEM;
    Closest closest = no_samples(reach);
    uint mask = 0;
    for (uint turn = 0; turn < TRIANGLES_PER_ITEM; turn++) {
        const uint index = first + turn * size + item;
        if (index >= count)
            break;
        const Piece whole = triangle_at(vertices, triangles, index, to_grid);
        if (matters(probe(&grid, whole, index, &closest), &kept, &closest))
            mask |= 1u << turn;
    }
    passed[item] = mask;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint owner = 0; owner < size; owner++) {
        for (uint turn = 0, rest = passed[owner]; rest; turn++, rest /= 2) {
            const uint index = first + turn * size + owner;
            if (rest & 1)
                sample_share(&grid, triangle_at(vertices, triangles, index, to_grid), index, &kept,
                             &closest);
        }
    }
    reduce_group(closest, shared, partial);
}

/* One work-group, so that only one sample goes back to the host. */
__kernel void merge_groups(__global const Closest *partial, uint count, float reach,
                           __local Closest *shared, __global Closest *result)
{
    Closest closest = no_samples(reach);
    for (uint index = get_local_id(0); index < count; index += get_local_size(0))
        closest = closer(closest, partial[index]);
    reduce_group(closest, shared, result);
}
