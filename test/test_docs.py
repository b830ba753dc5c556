"""The manual's examples run, its configurations and commands are accepted, and its links hold.

A block whose first line is a comment with a file's name is that file.
"""

import argparse
import gzip
import os
import re
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from support import mesh_files
from support.ros import message_type, open_lab, require_ros
from support.workbench import ORGAN, TRIANGLES, URDF

import proximity_monitor as pm
from proximity_monitor.cli.main import main, make_parser
from proximity_monitor.config.document import parse_yaml
from proximity_monitor.config.reader import load_config, parse_settings
from proximity_monitor.config.thresholds import is_threshold

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
WALKTHROUGH = ROOT / "docs/walkthrough.md"

AROUND = {
    "robots": {name: {"description_topic": name} for name in ("psm1", "psm2", "ecm")},
    "tools": {name: {"topic": name} for name in ("needle", "trocar")},
    "anatomy": {"skin": {"topic": "skin"}},
}
"""What a fragment of a configuration may speak of."""


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, language=None):
    fences = [token for token in tokens(page) if token.type == "fence"]
    return [fence.content for fence in fences if language in (None, fence.info)]


def inline(page):
    return [child for token in tokens(page) for child in token.children or ()]


def spans(page):
    return [token.content for token in inline(page) if token.type == "code_inline"]


def file_name(block):
    return (match := re.match(r"(?:#|<!--) (\w+\.\w+)(?: -->)?\n", block)) and match[1]


def pages_with(language):
    having = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", having, ids=lambda page: page.name)


def subcommands():
    actions = make_parser()._actions
    return next(each.choices for each in actions if isinstance(each, argparse._SubParsersAction))


def follow(page, names=None):
    """Save its files in the working folder, and run its Python."""
    for block in blocks(page):
        if name := file_name(block):
            Path(name).write_text(block)
    code = "\n".join(block for block in blocks(page, "python") if not file_name(block))
    exec(compile(code, page.name, "exec"), names or {})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with stand-ins for the files that a reader would have."""
    monkeypatch.chdir(tmp_path)
    labels = np.full((2, 2, 2), 5, np.uint8)
    segment = "Segment0_Name:=tumour", "Segment0_Layer:=0", "Segment0_LabelValue:=5"
    Path("case.seg.nrrd").write_bytes(mesh_files.nrrd(labels, *segment))
    Path("labels.nii.gz").write_bytes(gzip.compress(mesh_files.nifti(labels, np.eye(4))))
    Path("liver.vtk").write_bytes(mesh_files.vtk())
    urdf = URDF.replace("hand", "PSM1_tool_wrist_link").replace("carriage", "PSM1_psm_base_link")
    Path("psm1.urdf").write_text(urdf)
    return tmp_path


@pages_with("python")
def test_python_runs(page, folder):
    code = "".join(block for block in blocks(page, "python") if not file_name(block))
    if not re.search(r"rclpy|proximity_monitor\.(ros|msg|srv)", code):
        follow(page)
        return
    require_ros()
    with open_lab(folder) as lab:
        follow(page, {"node": lab.node, "vertices": ORGAN, "triangles": TRIANGLES, "moved": ORGAN})


@pages_with("yaml")
def test_configurations_are_accepted(page, tmp_path):
    for block in blocks(page, "yaml"):
        if "ros__parameters" in block:
            (tmp_path / "whole.yaml").write_text(block)
            load_config(tmp_path / "whole.yaml")
        else:
            parse_settings(AROUND | parse_yaml(block))


@pages_with("sh")
def test_commands_exist_and_take_their_arguments(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for command in (part for line in lines for part in re.split(r" && | > ", line)):
        check_command(shlex.split(command, comments=True))


def check_command(words):
    match words:
        case ["proximity-monitor", *arguments]:
            make_parser().parse_args(arguments)
        case ["make", target, *variables]:
            assert re.search(rf"(?m)^[\w ]*\b{target}\b[\w ]*:", (ROOT / "Makefile").read_text())
            for name, _, value in (variable.partition("=") for variable in variables):
                if name == "ARGS" and target in subcommands():
                    make_parser().parse_args([target, *shlex.split(value)])
        case ["ros2", "launch", "proximity_monitor", file, *arguments]:
            source = (ROOT / "launch" / file).read_text()
            assert all(f'"{argument.partition(":=")[0]}"' in source for argument in arguments)
        case ["ros2", "param", "set", _, name, _]:
            assert is_threshold(name)
        case ["ros2", "service", "call", _, kind, request] | [
            "ros2",
            "topic",
            "pub",
            _,
            _,
            kind,
            request,
        ]:
            require_ros()
            kind = getattr(message_type(kind), "Request", message_type(kind))
            assert parse_yaml(request).keys() <= kind.get_fields_and_field_types().keys()
        case ["python" | "python3" | ".", script, *_] if script.startswith("scripts/"):
            assert (ROOT / script).is_file()


def test_the_flags_in_the_manual_are_those_of_the_commands():
    texts = [text for page in PAGES for text in (*spans(page), *blocks(page, "sh"))]
    ours = r"--|(proximity-monitor|make|{}) ".format("|".join(subcommands()))
    lines = [line for text in texts for line in text.splitlines() if re.match(ours, line)]
    named = {flag for line in lines for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", line)}
    flags = {flag for each in subcommands().values() for flag in each._option_string_actions}
    scripts = "".join(path.read_text() for path in ROOT.glob("scripts/*.py"))
    assert {flag for flag in named - flags if f'"{flag}"' not in scripts} == set()
    assert flags - named <= {"-h", "--help"}


def test_the_topics_and_python_names_in_the_manual_exist():
    wire = "".join(path.read_text() for path in ROOT.glob("src/proximity_monitor/wire/*.py"))
    for page in PAGES:
        for text in (*spans(page), *blocks(page)):
            for name in re.findall(r"(?<![\w/])proximity/\w+", text):
                assert f'"{name}' in wire, f"{page.name} names {name}"
            for name in re.findall(r"\bpm\.(\w+)", text):
                assert name in pm.__all__, f"{page.name} names pm.{name}"


def anchors(page):
    """As GitHub makes them from the headings."""
    listed = tokens(page)
    titles = [listed[n + 1].content for n, t in enumerate(listed) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page == PAGES[0] or f"({page.relative_to(ROOT).as_posix()})" in PAGES[0].read_text()
    for token in inline(page):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and not link.startswith("http"):
            file, _, anchor = link.partition("#")
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_walkthrough_passes_its_check_and_fails_in_metres(folder, capsys):
    follow(WALKTHROUGH)
    # How fast this machine is may add a finding about the rate.
    command = ["check", "theatre.yaml", "--picture", "scene.html", "--accept", "rate"]
    assert main(command) == 0
    said = capsys.readouterr().out
    assert "80 mm (probe/shaft)" in said and "topics: vessel" in said
    config = Path("theatre.yaml")
    config.write_text(config.read_text().replace("units: mm", "units: m"))
    assert main(command) == 1


def test_the_walkthroughs_feed_is_what_its_configuration_listens_for(folder, capsys):
    require_ros()
    follow(WALKTHROUGH)
    env = {**os.environ, "ROS_LOG_DIR": str(folder)}
    with subprocess.Popen([sys.executable, "feed.py"], env=env) as feed:
        try:
            options = "--live", "--wait=120", "--duration=0.2", "--picture=scene.html"
            main(["check", "theatre.yaml", *options])
            assert feed.poll() is None
        finally:
            feed.kill()
    said = capsys.readouterr().out
    for topic in ("/joint_states", "/anatomy/vessel/mesh", "/anatomy/vessel/vertices"):
        assert re.search(rf"{topic} +1 +[1-9].* fits", said), said
    assert re.search(r"vessel +anatomy/vessel +6 x 80 x 6 .* solid", said), said
