"""Starts the monitor: `ros2 launch proximity_monitor monitor.launch.py config:=FILE`."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchContext, LaunchDescription
from proximity_monitor.ros.launcher import BAD_INPUT, enclave

PACKAGE = "proximity_monitor"
SWITCHES = {"nbody_node": "nbody", "distance_field_node": "haptics", "safety_node": "safety"}


def generate_launch_description() -> LaunchDescription:
    """The nodes, each started again if it dies, and RViz if asked for."""
    view = PathJoinSubstitution([FindPackageShare(PACKAGE), "config", "monitor.rviz"])
    arguments = [
        DeclareLaunchArgument("config", description="Path of the configuration file"),
        DeclareLaunchArgument("namespace", default_value="", description="Namespace of the nodes"),
        _switch("use_sim_time", "false", "Take the time from /clock"),
        _switch("autostart", "true", "Activate the nodes; false leaves it to a lifecycle manager"),
        *(_switch(switch, "true", f"Start {name}") for name, switch in SWITCHES.items()),
        _switch("enclaves", "false", "Give each node its enclave of the SROS2 policy"),
        _switch("rviz", "false", "Start RViz"),
        DeclareLaunchArgument("rviz_config", default_value=view, description="RViz's own file"),
    ]
    namespace = LaunchConfiguration("namespace")
    clock = {"use_sim_time": _value("use_sim_time", bool)}
    parameters = {"config": _value("config", str), "autostart": _value("autostart", bool), **clock}
    haptics = {"haptics": _value("haptics", bool)}

    def nodes(context: LaunchContext) -> list[Node]:
        enclaves = IfCondition(LaunchConfiguration("enclaves")).evaluate(context)
        return [
            Node(
                package=PACKAGE,
                executable=name,
                name=name,
                namespace=namespace,
                parameters=[parameters | (haptics if name == "safety_node" else {})],
                ros_arguments=["--enclave", enclave(name)] if enclaves else None,
                output="screen",
                condition=IfCondition(LaunchConfiguration(switch)),
                respawn=True,
                respawn_delay=0.5,
                on_exit=_unless_refused,
            )
            for name, switch in SWITCHES.items()
        ]

    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", LaunchConfiguration("rviz_config")],
        parameters=[clock],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes), rviz])


def _unless_refused(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
    """Starting again would not cure a bad configuration."""
    if event.returncode != BAD_INPUT:
        return None
    return Shutdown(reason=f"{event.process_name} cannot start")


def _switch(name: str, default: str, description: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=description)


def _value(name: str, value_type: type) -> ParameterValue:
    # Typed, since launch would otherwise read the text as YAML.
    return ParameterValue(LaunchConfiguration(name), value_type=value_type)
