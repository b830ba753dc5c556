/* Field look-up and surface sampling in OpenCL C 1.2, with neither doubles nor images.
 *
 * grid.py and sampling.py describe the method and define the upper-case constants.
 * Lengths are in cells. Work-groups may have any size that is a power of two; the samples are the
 * same for all, and sums are taken in a fixed order, so a query repeats bit for bit.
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
    float values[TOTALS];
    int triangle; /* of the closest sample, or -1 */
} Totals;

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

static float3 unit(float3 v) { return squared(v) > 1e-30f ? v / sqrt(squared(v)) : (float3)(0.0f); }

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

static Totals no_samples(float reach)
{
    Totals totals;
    for (int column = 0; column < TOTALS; column++)
        totals.values[column] = column == LEAST ? reach : 0.0f;
    totals.triangle = -1;
    return totals;
}

static void accumulate(Totals *totals, int column, float3 v)
{
    vstore3(vload3(0, totals->values + column) + v, 0, totals->values + column);
}

static void add_contact(Totals *totals, Piece t, char side, float3 arm, float depth, float3 slope)
{
    const float3 normal = cross(t.b - t.a, t.c - t.a), push = -depth * unit(slope);
    const float area = 0.5f * sqrt(squared(normal)), toward = -dot(unit(normal), slope);
    const float facing = side == TWO_SIDED ? fabs(toward) : fmax(side * toward, 0.0f);
    const float weight = area * facing * facing;
    accumulate(totals, FORCE, weight * push);
    accumulate(totals, TORQUE, weight * cross(arm, push));
    accumulate(totals, NET_PUSH, area * push);
    totals->values[WEIGHT] += weight;
    totals->values[AREA] += area;
    totals->values[PRESSURE] += area * depth;
    totals->values[SEEN] = fmax(totals->values[SEEN], facing * depth);
}

/* Read the field at a piece's centre. Returns whether the piece needs a closer look. */
static bool probe(const Grid *grid, Piece t, int triangle, float margin, Totals *totals,
                  Reading *reading)
{
    const float3 centre = centroid(t);
    *reading = look_up(grid, centre);
    if (reading->stored && reading->value < totals->values[LEAST]) {
        totals->values[LEAST] = reading->value;
        vstore3(centre, 0, totals->values + POINT);
        vstore3(reading->slope, 0, totals->values + SLOPE);
        totals->triangle = triangle;
    }
    const float radius =
        sqrt(fmax(squared(t.a - centre), fmax(squared(t.b - centre), squared(t.c - centre))));
    return reading->value - radius
           < fmax(margin + 2.0f * SLACK, totals->values[LEAST] - SAMPLE_RADIUS);
}

static bool is_sample(Piece longest_edge_first)
{
    return squared(longest_edge_first.b - longest_edge_first.a) <= SPACING * SPACING;
}

/* This work-item's share of a triangle: the bits of its number choose the first halves. */
static void sample_share(const Grid *grid, Piece piece, int triangle, char side, float margin,
                         Totals *totals)
{
    uint path = get_local_id(0);
    for (uint sharers = get_local_size(0); sharers > 1; sharers /= 2, path /= 2) {
        piece = longest_first(piece);
        if (is_sample(piece))
            break;
        piece = half_of(piece, path & 1);
    }
    if (path)
        return; /* The triangle has fewer pieces than the group has work-items. */

    Piece stack[MAX_HALVINGS];
    for (int waiting = 0;; piece = stack[--waiting]) {
        Reading reading;
        while (probe(grid, piece, triangle, margin, totals, &reading)) {
            piece = longest_first(piece);
            if (is_sample(piece) || waiting == MAX_HALVINGS) {
                const float3 arm = centroid(piece) - 0.5f * (grid->low + grid->high);
                if (reading.stored && reading.value < margin && side)
                    add_contact(totals, piece, side, arm, margin - reading.value, reading.slope);
                break;
            }
            stack[waiting++] = half_of(piece, true);
            piece = half_of(piece, false);
        }
        if (!waiting)
            return;
    }
}

static Totals merged(Totals a, Totals b)
{
    for (int column = 0; column < SEEN; column++)
        a.values[column] += b.values[column];
    a.values[SEEN] = fmax(a.values[SEEN], b.values[SEEN]);
    if (b.values[LEAST] < a.values[LEAST]) {
        for (int column = LEAST; column < TOTALS; column++)
            a.values[column] = b.values[column];
        a.triangle = b.triangle;
    }
    return a;
}

/* Merge the totals of the group's work-items into the group's row of `result`. */
static void reduce_group(Totals own, __local Totals *shared, __global Totals *result)
{
    const size_t item = get_local_id(0);
    shared[item] = own;
    for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < stride)
            shared[item] = merged(shared[item], shared[item + stride]);
    }
    if (item == 0)
        result[get_group_id(0)] = shared[0];
}

/* Each work-item rejects or keeps TRIANGLES_PER_ITEM triangles. Few are kept, and each of those
 * may hold thousands of samples, so the whole group then shares the work of each. */
__kernel void sample_surface(__global const int *table, __global const float *values, int4 bricks,
                             float8 body, __global const float *vertices,
                             __global const uint *triangles, __global const char *sides, uint count,
                             Transform to_grid, float margin, float reach, __local uint *kept,
                             __local Totals *shared, __global Totals *partial)
{
    const Grid grid = {table, values, bricks.xyz, body.s012, body.s456};
    const uint item = get_local_id(0), size = get_local_size(0);
    const uint first = get_group_id(0) * size * TRIANGLES_PER_ITEM;
    Totals totals = no_samples(reach);
    uint mask = 0;
    for (uint turn = 0; turn < TRIANGLES_PER_ITEM; turn++) {
        const uint index = first + turn * size + item;
        Reading reading;
        if (index < count && probe(&grid, triangle_at(vertices, triangles, index, to_grid), index,
                                   margin, &totals, &reading))
            mask |= 1u << turn;
    }
    kept[item] = mask;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint owner = 0; owner < size; owner++) {
        for (uint turn = 0, rest = kept[owner]; rest; turn++, rest /= 2) {
            const uint index = first + turn * size + owner;
            if (rest & 1)
                sample_share(&grid, triangle_at(vertices, triangles, index, to_grid), index,
                             sides[index], margin, &totals);
        }
    }
    reduce_group(totals, shared, partial);
}

/* One work-group, so that only one set of totals goes back to the host. */
__kernel void merge_groups(__global const Totals *partial, uint count, float reach,
                           __local Totals *shared, __global Totals *result)
{
    Totals totals = no_samples(reach);
    for (uint index = get_local_id(0); index < count; index += get_local_size(0))
        totals = merged(totals, partial[index]);
    reduce_group(totals, shared, result);
}
