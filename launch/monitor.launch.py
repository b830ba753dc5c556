"""Starts the monitor: `ros2 launch proximity_monitor monitor.launch.py config:=FILE`."""

from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

PACKAGE = "proximity_monitor"


def generate_launch_description() -> LaunchDescription:
    """Both nodes, and RViz if asked for."""
    view = PathJoinSubstitution([FindPackageShare(PACKAGE), "config", "monitor.rviz"])
    arguments = [
        DeclareLaunchArgument("config", description="Path of the configuration file"),
        DeclareLaunchArgument("namespace", default_value="", description="Namespace of the nodes"),
        _switch("use_sim_time", "false", "Take the time from /clock"),
        _switch("autostart", "true", "Activate the nodes; false leaves it to a lifecycle manager"),
        _switch("haptics", "true", "Start distance_field_node"),
        _switch("rviz", "false", "Start RViz"),
        DeclareLaunchArgument("rviz_config", default_value=view, description="RViz's own file"),
    ]
    namespace = LaunchConfiguration("namespace")
    clock = {"use_sim_time": _value("use_sim_time", bool)}
    parameters = {"config": _value("config", str), "autostart": _value("autostart", bool), **clock}
    nodes = [
        Node(
            package=PACKAGE,
            executable=name,
            name=name,
            namespace=namespace,
            parameters=[parameters],
            output="screen",
            condition=condition,
        )
        for name, condition in (
            ("nbody_node", None),
            ("distance_field_node", IfCondition(LaunchConfiguration("haptics"))),
        )
    ]
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", LaunchConfiguration("rviz_config")],
        parameters=[clock],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    return LaunchDescription([*arguments, *nodes, rviz])


def _switch(name: str, default: str, description: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=description)


def _value(name: str, value_type: type) -> ParameterValue:
    # Typed, since launch would otherwise read the text as YAML.
    return ParameterValue(LaunchConfiguration(name), value_type=value_type)
