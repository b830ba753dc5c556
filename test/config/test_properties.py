"""Whatever a file holds, the reader gives settings or an error that names the file."""

import copy
import json
import math
import os
import random
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from proximity_monitor import ProximityError
from proximity_monitor.config.reader import load_config, parse_settings

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))

FULL = {
    "world_frame": "map",
    "rate": 250.0,
    "robots": {
        "arm": {
            "urdf": "my arm/größe.urdf",
            "package_paths": ["a", "b c"],
            "joint_topics": ["/js", "/jaw/js"],
            "timeout": 0.001,
            "self_collision": False,
            "command": {"input": "in", "output": "out", "tip_link": "tip"},
        }
    },
    "tools": {"pin": {"file": "pin.stl", "units": "mm", "attached_to": "arm/tip"}},
    "anatomy": {
        "liver": {"topic": "/liver", "stop_distance": -0.003, "contacts": 3, "kind": "solid"},
        "no": {"file": "1.5", "frame": "off", "ignore_links": ["pin"], "guard": False},
    },
    "safety": {"latch": True},
    "force_outputs": {"hand": {"robot": "arm", "topic": "force", "enable_topic": "on"}},
    "allowed_collisions": {"pin": ["liver", "arm/tip"]},
    "static_transforms": {
        "off": {"xyz": [0.0, 1e-05, 100.0], "rpy": [0.1, 0.0, 3.0]},
        "base": {"parent": "off", "quaternion": [0.0, 0.0, 0.0, 1.0]},
    },
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("a lab") / "set-up.yaml"


def wrapped(values, node="/**"):
    return {node: {"ros__parameters": values}}


def read_or_refuse(path, data):
    path.write_bytes(data)
    try:
        loaded = load_config(path)
    except ProximityError as error:
        assert str(error).startswith(f"{path}: "), data
        return None
    # The nodes declare it as parameters, and check it again when one is overridden.
    json.dumps(loaded.model_dump(mode="json"), allow_nan=False, ensure_ascii=False).encode()
    again = parse_settings(loaded.model_dump(exclude_unset=True))
    assert again.model_dump() == loaded.model_dump(), data
    return loaded


@settings(max_examples=40)
@given(
    flow=st.sampled_from([True, False, None]),
    quotes=st.sampled_from([None, "'", '"']),
    indent=st.integers(2, 8),
    width=st.integers(20, 200),
    sort=st.booleans(),
    markers=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\r", "  \n", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]),
    node=st.sampled_from(["/**", "nbody_node", "/cell/monitor", "**"]),
)
def test_the_style_of_a_file_does_not_matter(
    path, flow, quotes, indent, width, sort, markers, newline, encoding, node
):
    text = yaml.safe_dump(
        wrapped(FULL, node),
        default_flow_style=flow,
        default_style=quotes,
        indent=indent,
        width=1000 if len(newline) > 1 else width,
        sort_keys=sort,
        explicit_start=markers,
        explicit_end=markers,
        allow_unicode=True,
    )
    loaded = read_or_refuse(path, text.replace("\n", newline).encode(encoding))
    assert loaded.model_dump() == parse_settings(FULL, path.parent).model_dump()


PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r :-[]{},#&*!|>'\"%@`?.~/\\\xff\x85"),
    *(b"&a ", b"*a", b"<<: *a\n", b"!!binary ", b"!!python/object:os.system ", b"? ", b"---\n"),
    *(b"1e999", b".nan", b"9" * 5000, b"[" * 3000, b"a." * 3000, b'"\\ud800"', b'"\\UFFFFFFFF"'),
    *(b"~nobody/", b"\xef\xbb\xbf", b"\xc2\xa0", b"%YAML 9.9\n", b"ros__parameters: "),
]


def test_damaged_bytes(path):
    rng = random.Random(1)
    seeds = [file.read_bytes() for file in sorted(ROOT.glob("config/*.yaml"))]
    seeds += [yaml.safe_dump(wrapped(FULL), default_flow_style=f).encode() for f in (True, False)]
    read = 0
    for _ in range(ROUNDS):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
            gone = rng.choice([0, 0, 1, 5, 40, len(data)])
            data[at : at + gone] = rng.choice([b"", rng.choice(PIECES), data[other : other + 30]])
        read += read_or_refuse(path, bytes(data)) is not None
    assert ROUNDS / 20 < read < ROUNDS


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


ODD = [None, True, "", " ", "/", "a/", "off", "\ud800", -1, 0, 1e308, math.nan, 10**400, [], {}]
ODD += [[[]], [None], {"a": None}, {"": ""}, ["a", "a"], [1, 2, 3, 4], "map", "base", "a" * 9000]


def test_values_and_keys_in_the_wrong_places(path):
    rng = random.Random(2)
    keys = [key for _, key in places(FULL) if isinstance(key, str)]
    read = 0
    for _ in range(ROUNDS):
        values = copy.deepcopy(FULL)
        for _ in range(rng.randint(1, 2)):
            (holder, key), (other, other_key) = (rng.choice([*places(values)]) for _ in range(2))
            if isinstance(holder, dict) and rng.random() < 0.3:
                key = rng.choice([*keys, "", "/", ".", "a b"])
            holder[key] = copy.deepcopy(rng.choice([*ODD, *[other[other_key]] * 5]))
        read += read_or_refuse(path, yaml.safe_dump(wrapped(values)).encode()) is not None
    assert ROUNDS / 50 < read < ROUNDS


@given(st.lists(st.integers(-1, 5), min_size=6, max_size=6))
def test_static_transforms_are_refused_exactly_when_they_make_a_cycle(parents):
    frames = {f"f{n}": {"parent": f"f{p}" if p >= 0 else "world"} for n, p in enumerate(parents)}
    ends = list(range(6))
    for _ in parents:
        ends = [parents[end] if end >= 0 else end for end in ends]
    if max(ends) < 0:
        assert len(parse_settings({"static_transforms": frames}).static_transforms) == 6
    else:
        with pytest.raises(ProximityError, match="cycle of frames"):
            parse_settings({"static_transforms": frames})
