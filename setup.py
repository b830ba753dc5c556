"""The part of the pip build that pyproject.toml cannot say.

The interface definitions live at the top, where ROS expects them. They ship as text under
`proximity_monitor/interfaces/`, so that an install without ROS can still describe its messages.
"""

from pathlib import Path

from setuptools import find_namespace_packages, setup

interfaces = {
    f"proximity_monitor.interfaces.{folder}": folder
    for folder in ("msg", "srv")
    if Path(folder).is_dir()
}

setup(
    packages=[*find_namespace_packages("src", include=["proximity_monitor*"]), *interfaces],
    package_dir={"": "src", **interfaces},
    package_data={
        "": ["*.cl", "*.msg", "*.srv", "*.urdf", "*.xml", "*.yaml", "py.typed"],
        "proximity_monitor.replay.report": ["*.css", "*.html", "*.js"],
    },
)
