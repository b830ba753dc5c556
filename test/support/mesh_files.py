"""Small mesh files, written out from the formats' definitions."""

import gzip

import nibabel
import numpy as np
import trimesh

# A U of area 7, which no fan from its first corner covers, then a triangle of area 0.5.
# The first vertex is unused, and the triangle repeats a position.
POINTS = np.array(
    [
        (9, 9),
        (0, 0),
        (3, 0),
        (3, 3),
        (2, 3),
        (2, 1),
        (1, 1),
        (1, 3),
        (0, 3),
        (0, 0),
        (-1, 0),
        (0, -1),
    ]
) @ np.eye(2, 3) + (0, 0, 0.125)
FACES = [[1, 2, 3, 4, 5, 6, 7, 8], [9, 10, 11]]
AREA = 7.5


def as_trimesh(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)


def _rows(rows, prefix=""):
    return "".join(prefix + " ".join(map(str, row)) + "\n" for row in rows)


def _counted(cells):
    return [[len(cell), *cell] for cell in cells]


def obj(comment=""):
    faces = [[f"{i + 1}/1/1" for i in FACES[0]], [i - len(POINTS) for i in FACES[1]]]
    return f"# {comment}\n{_rows(POINTS, 'v ')}vt 0 0\nvn 0 0 1\n{_rows(faces, 'f ')}".encode()


def off():
    return f"OFF\n{len(POINTS)} 2 0\n{_rows(POINTS)}{_rows(_counted(FACES))}".encode()


def ply(comment="", faces=FACES, binary=False):
    header = (
        f"ply\nformat {'binary_little_endian' if binary else 'ascii'} 1.0\ncomment {comment}\n"
        f"element vertex {len(POINTS)}\nproperty double x\nproperty double y\nproperty double z\n"
        f"element face {len(faces)}\nproperty list int int vertex_indices\nend_header\n"
    ).encode()
    if binary:
        cells = np.concatenate(_counted(faces)).astype("<i4")
        return header + POINTS.astype("<f8").tobytes() + cells.tobytes()
    return header + (_rows(POINTS) + _rows(_counted(faces))).encode()


def vtk(comment="", binary=False, modern=False, strips=()):
    def block(heading, values, dtype):
        values = np.asarray(values).ravel().astype(dtype)
        body = values.tobytes() + b"\n" if binary else _rows([values]).encode()
        return f"{heading}\n".encode() + body

    def cells(name, cells):
        if not modern:
            packed = np.concatenate(_counted(cells))
            return block(f"{name} {len(cells)} {len(packed)}", packed, ">i4")
        offsets = np.cumsum([0, *map(len, cells)])
        heading = f"{name} {len(offsets)} {offsets[-1]}\nOFFSETS vtktypeint64"
        corners = block("CONNECTIVITY vtktypeint64", np.concatenate(cells), ">i8")
        return block(heading, offsets, ">i8") + corners

    return (
        f"# vtk DataFile Version {5.1 if modern else 4.2}\n{comment}\n"
        f"{'BINARY' if binary else 'ASCII'}\nDATASET POLYDATA\n".encode()
        + block("FIELD FieldData 1\nTIME 1 1 double", [2.5], ">f8")
        + block(f"POINTS {len(POINTS)} double", POINTS, ">f8")
        + b"METADATA\nINFORMATION 0\n\n"
        + cells("LINES", [[0, 1]])
        + cells("POLYGONS", FACES)
        + (cells("TRIANGLE_STRIPS", strips) if strips else b"")
        + block("CELL_DATA 3\nSCALARS s float\nLOOKUP_TABLE default", [1, 2, 3], ">f4")
    )


def stl(comment="", binary=False):
    corners = trimesh.creation.box((1, 2, 3)).triangles
    if binary:
        facets = b"".join(bytes(12) + c.astype("<f4").tobytes() + bytes(2) for c in corners)
        return f"solid {comment}".encode().ljust(80) + (12).to_bytes(4, "little") + facets
    facets = "".join(
        f"facet normal 0 0 0\nouter loop\n{_rows(c, 'vertex ')}endloop\nendfacet\n" for c in corners
    )
    return f"solid {comment}\n{facets}endsolid\n".encode()


def dae(unit=0.01, up="Z_UP", nodes=None, points=None, faces=None):
    """A box of 1 x 2 x 3 unless told otherwise, with a material that does not exist."""
    box = trimesh.creation.box((1, 2, 3))
    points, faces = (box.vertices, box.faces) if points is None else (points, faces)
    nodes = nodes or '<node><instance_node url="#part"/></node>'
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="{unit}"/><up_axis>{up}</up_axis></asset>
<library_geometries><geometry id="g"><mesh>
<source id="p"><float_array id="a" count="{points.size}">{_rows(points)}</float_array>
<technique_common><accessor source="#a" count="{len(points)}" stride="3">
<param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
</accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<polylist count="{len(faces)}"><input semantic="VERTEX" source="#v" offset="0"/>
<vcount>{_rows([map(len, faces)])}</vcount><p>{_rows(faces)}</p></polylist>
</mesh></geometry></library_geometries>
<library_nodes><node id="part"><instance_geometry url="#g"><bind_material><technique_common>
<instance_material symbol="m" target="#absent"/>
</technique_common></bind_material></instance_geometry></node></library_nodes>
<library_visual_scenes><visual_scene id="s">{nodes}</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>""".encode()


def glb():
    """Two boxes of 1 x 2 x 3: one at x = 10, and its mirror image 5 above it."""
    scene, box = trimesh.Scene(), trimesh.creation.box((1, 2, 3))
    mirror = np.diag([-1.0, 1, 1, 1])
    mirror[2, 3] = 5
    shift = trimesh.transformations.translation_matrix((10, 0, 0))
    scene.add_geometry(box, node_name="a", transform=shift)
    scene.add_geometry(box, node_name="b", parent_node_name="a", transform=mirror)
    return scene.export(file_type="glb")


def nrrd(labels, *fields, encoding="raw"):
    """Voxels of 1 x 2 x 3 from (10, 20, 30) in LPS. A fourth axis, of layers, comes first."""
    layered = labels.ndim == 4
    header = [
        "NRRD0004",
        "type: unsigned char",
        f"dimension: {labels.ndim}",
        "space: left-posterior-superior",
        f"sizes: {' '.join(map(str, labels.shape))}",
        f"space directions: {'none ' * layered}(1,0,0) (0,2,0) (0,0,3)",
        f"encoding: {encoding}",
        "space origin: (10,20,30)",
        *fields,
    ]
    body = labels.astype(np.uint8).tobytes("F")
    packed = gzip.compress(body, mtime=0) if encoding == "gzip" else body
    return "\n".join([*header, "", ""]).encode() + packed


def nifti(labels, affine, units="mm"):
    image = nibabel.Nifti1Image(labels, affine)
    image.header.set_xyzt_units(units)
    return image.to_bytes()
