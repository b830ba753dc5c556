"""Keeps what is made for a rigid body on disk, under a hash of its mesh, settings and code."""

from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import Any

import numpy as np

from proximity_monitor.compute.cache import load_arrays, source_digest, store_arrays
from proximity_monitor.field.grid import Grid
from proximity_monitor.field.hubs import Hubs
from proximity_monitor.field.skin import Skin
from proximity_monitor.geometry.mesh import Mesh

Arrays = dict[str, Any]

_MAKER = "proximity_monitor.field.distance_field"
"""The module that decides, with those that it imports, what is stored."""
_SKIN = [name for name in Skin._fields if name != "hubs"]
_HUBS = [f"hub_{name}" for name in Hubs._fields]


def _kept(
    mesh: Mesh, settings: tuple[object, ...], names: Iterable[str], make: Callable[[], Arrays]
) -> Arrays:
    settings = (source_digest(_MAKER), mesh.given_kind, len(mesh.vertices), *settings)
    digest = sha256(repr(settings).encode() + mesh.vertices.tobytes() + mesh.triangles.tobytes())
    name = f"fields/{digest.hexdigest()}.npz"
    stored = load_arrays(name, _MAKER)
    if stored is not None and stored.keys() == {*names}:
        return {key: each if np.ndim(each) else each.item() for key, each in stored.items()}
    made = make()
    store_arrays(name, _MAKER, made)
    return made


def kept_grid(mesh: Mesh, settings: tuple[object, ...], build: Callable[[], Grid]) -> Grid:
    return Grid(**_kept(mesh, settings, Grid._fields, lambda: build()._asdict()))


def kept_skin(mesh: Mesh, settings: tuple[object, ...], make: Callable[[], Skin]) -> Skin:
    def flattened() -> Arrays:
        skin = make()
        own = {name: getattr(skin, name) for name in _SKIN}
        return {**own, **dict(zip(_HUBS, skin.hubs, strict=True))}

    arrays = _kept(mesh, ("skin", *settings), [*_SKIN, *_HUBS], flattened)
    hubs = Hubs(*(arrays[name] for name in _HUBS))
    return Skin(hubs=hubs, **{name: arrays[name] for name in _SKIN})
