"""The options of every command that joins a ROS graph."""

import argparse


def add_ros_options(parser: argparse._ActionsContainer, recipient: str) -> None:
    """`--namespace`, `--use-sim-time`, and `--ros-args`, which go to `recipient`."""
    parser.add_argument("--namespace", default="", help="ROS namespace of the relative topics")
    parser.add_argument("--use-sim-time", action="store_true", help="take the time from /clock")
    parser.add_argument(
        "--ros-args",
        nargs=argparse.REMAINDER,
        default=[],
        help=f"everything after this goes to {recipient}, such as -r FROM:=TO",
    )
