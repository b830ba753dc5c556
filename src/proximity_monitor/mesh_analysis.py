"""Analyses a mesh ahead of its first query, so that no cycle has to."""

from proximity_monitor.ccd.connectivity import connectivity_of
from proximity_monitor.geometry.body_geometry import rigid_geometry
from proximity_monitor.geometry.mesh import Mesh
from proximity_monitor.geometry.tree import build_tree


def analyse_ahead(mesh: Mesh, rigid: bool) -> Mesh:
    """Find the mesh's material, tree and connectivity, which every scene then shares."""
    material = mesh._material
    if rigid:
        rigid_geometry(mesh).outer()
    elif material.tree is None:
        vertices = material.extended(mesh.vertices.copy())
        material.tree = build_tree(vertices, material.triangles, material.exits, oriented=False)
    connectivity_of(material)
    _ = material.adjacency
    return mesh
