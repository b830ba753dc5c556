"""Records a bag for replay: `ros2 launch proximity_monitor record.launch.py config:=FILE`."""

from pathlib import Path
from tempfile import mkdtemp

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch.conditions import IfCondition
from launch.logging import launch_config
from launch.substitutions import LaunchConfiguration

from launch import LaunchContext, LaunchDescription

_OPTIONS = {
    "output": "The bag's folder, which must be new; by default it is named after the time",
    "namespace": "Namespace of the monitor's nodes",
    "storage": "mcap or sqlite3; by default, rosbag2's own choice",
    "topics": "More topics to record, with spaces between them",
}

_CLOSING_TIME = "60"
"""Seconds that the recorder has after Ctrl-C. Killed sooner, it would leave a truncated bag."""


def generate_launch_description() -> LaunchDescription:
    """`ros2 bag record`, on the topics of a configuration."""
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", description="Path of the configuration file"),
            *(
                DeclareLaunchArgument(n, default_value="", description=d)
                for n, d in _OPTIONS.items()
            ),
            DeclareLaunchArgument(
                "use_sim_time", default_value="false", description="Take the time from /clock"
            ),
            OpaqueFunction(function=_recorder),
        ]
    )


def _recorder(context: LaunchContext) -> list[ExecuteProcess]:
    # Imported here, so that --show-args need not load the monitor.
    from proximity_monitor.ros.recorder import record_command

    given = context.launch_configurations
    command = record_command(
        given["config"],
        Path(mkdtemp(prefix="record_", dir=launch_config.log_dir)) / "qos.yaml",
        output=given["output"],
        namespace=given["namespace"],
        storage=given["storage"],
        use_sim_time=IfCondition(LaunchConfiguration("use_sim_time")).evaluate(context),
        extra_topics=given["topics"].split(),
    )
    return [
        ExecuteProcess(cmd=command, name="recorder", output="screen", sigterm_timeout=_CLOSING_TIME)
    ]
