"""Public continuous queries and cloth frames, whose answers were found with exact arithmetic."""

import json
from fractions import Fraction

import numpy as np
import trimesh
from support.liver_case import public_data

from proximity_monitor.geometry.mesh import Mesh


def read_queries(kind):
    """Start and end (n, 4, 3), and whether each collides, for `vertex-face` or `edge-edge`."""
    paths = sorted(public_data("ccd/queries").glob(f"*/{kind}/*.csv"))
    rows = [[int(x) for x in line.split(",")] for p in paths for line in p.read_text().split()]
    points = [[float(Fraction(*row[n : n + 2])) for n in (0, 2, 4)] for row in rows]
    start, end = np.reshape(points, (-1, 2, 4, 3)).transpose(1, 0, 2, 3)
    return start, end, np.array([row[6] for row in rows[::8]], bool)


def feature_key(vertices, edge_edge):
    a, b, c, d = map(int, vertices)
    return (
        frozenset([frozenset([a, b]), frozenset([c, d])])
        if edge_edge
        else (a, frozenset([b, c, d]))
    )


def read_frames(name):
    """The mesh, its end vertices, and for each listed `feature_key` whether it collides."""
    folder = public_data(f"ccd/frames/{name}")
    start, end = (trimesh.load(path, process=False) for path in sorted(folder.glob("frames/*.ply")))
    edges = np.unique(np.sort(start.edges, axis=1)[:, ::-1], axis=0)
    features = [[v] for v in range(len(start.vertices))] + edges.tolist() + start.faces.tolist()
    truth = {}
    for path in folder.glob("boxes/*.json"):
        answers = json.loads((folder / f"mma_bool/{path.stem}_mma_bool.json").read_text())
        for ids, collides in zip(json.loads(path.read_text()), answers, strict=True):
            first, second = sorted(ids)
            truth[feature_key(features[first] + features[second], path.stem.endswith("ee"))] = (
                collides
            )
    return Mesh(start.vertices, start.faces), np.array(end.vertices), truth
