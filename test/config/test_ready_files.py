"""The shipped configurations, fed with the makers' own descriptions on the topics they name."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
import yourdfpy
from support.liver_case import public_data
from support.workbench import START, cube

from proximity_monitor.check.links import unseen_parts
from proximity_monitor.config.reader import load_config
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.proximity import ProximityCycle
from proximity_monitor.replay.typestore import header
from proximity_monitor.wire.incoming import routes

CONFIG = Path(__file__).resolve().parents[2] / "config"
PSM = {"yaw": 0.1, "pitch": 0.2, "insertion": 0.1, "roll": 0.3, "wrist_pitch": 0, "wrist_yaw": 0}
LBR = {f"lbr_A{n}": 0.1 * n for n in range(1, 8)}


def fed(folder, text, descriptions, joints):
    robots = public_data("robots")
    path = folder / "copy.yaml"
    path.write_text(re.sub(r"( +)joint_topics", rf"\1package_paths: {robots}\n\g<0>", text))
    inputs = Inputs(load_config(path), lambda _, why: pytest.fail(why))
    deliver = {route.topic: route.deliver for route in routes(inputs)}
    for topic, name in descriptions.items():
        deliver[topic](SimpleNamespace(data=(robots / "flat" / name).read_text()), START)
    for topic, values in joints.items():
        fields = {"name": [*values], "position": [*values.values()], "velocity": []}
        deliver[topic](SimpleNamespace(header=header(START), **fields), START)
    return inputs


def run_with_tissue_at(inputs, frame, centre):
    inputs.add_mesh("tissue", START, START, frame, 1, *cube(0.004, centre))
    report = ProximityCycle(inputs).run(START)
    assert report.valid, report.sources
    assert not [each for robot in inputs.robots.values() for each in unseen_parts(inputs, robot)]
    return report


def place_by_a_peer(name, joints, link, base):
    peer = yourdfpy.URDF.load(public_data(f"robots/flat/{name}"), load_meshes=False)
    peer.update_cfg({name: np.float64(value) for name, value in joints.items()})
    return peer.get_transform(link, base)[:3, 3]


def test_dvrk(tmp_path):
    arms = "PSM1", "PSM2", "ECM"
    descriptions = {f"/{a}/robot_description": f"dvrk_{a.lower()}_classic.urdf" for a in arms}
    joints = {"/ECM/measured_js": {"yaw": 0, "pitch": 0, "insertion": 0.02, "roll": 0}}
    for arm in arms[:2]:
        joints |= {f"/{arm}/measured_js": PSM, f"/{arm}/jaw/measured_js": {"jaw": 0.0}}
    text = (CONFIG / "dvrk.yaml").read_text()

    inputs = fed(tmp_path, text, descriptions, joints)
    inputs.advance(START)
    assert all("_mount' to 'world'" in robot.report.reason for robot in inputs.robots.values())

    inputs = fed(tmp_path, re.sub(r"# (\w+_mount:)", r"\1", text), descriptions, joints)
    tip = place_by_a_peer("dvrk_psm1_classic.urdf", PSM, "PSM1_tool_tip_link", "PSM1_psm_base_link")
    report = run_with_tissue_at(inputs, "PSM1_mount", tip)
    touching = {(p.near.body_a, p.near.body_b) for p in report.pairs if p.near.distance <= 0}
    assert touching == {(f"psm1/PSM1_tool_wrist_sca_ee_link_{n}", "tissue") for n in (1, 2)}


def test_lbr_med(tmp_path):
    text = (CONFIG / "lbr_med.yaml").read_text().replace("# instrument:", "instrument:")
    rod = trimesh.creation.box(bounds=[[-4, -4, 0], [4, 4, 300]])
    rod.export(tmp_path / "instrument.stl")
    topics = {"/lbr/robot_description": "lbr_med7.urdf"}, {"/lbr/joint_states": LBR}
    inputs = fed(tmp_path, text, *topics)
    flange, wrist = (
        place_by_a_peer("lbr_med7.urdf", LBR, link, "lbr_link_0")
        for link in ("lbr_link_ee", "lbr_link_7")
    )
    beyond = flange + (flange - wrist) / 0.035 * 0.32
    near = run_with_tissue_at(inputs, "lbr_link_0", beyond).pairs[0].near
    assert (near.body_a, near.body_b) == ("instrument", "tissue")
    assert 0.02 - 0.002 * 3**0.5 <= near.distance <= 0.018
