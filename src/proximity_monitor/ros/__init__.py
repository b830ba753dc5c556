"""The nodes, and `BodyPublisher` for programs that feed them. Only this folder imports rclpy."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from proximity_monitor.ros.body_publisher import BodyPublisher as BodyPublisher

__all__ = ["BodyPublisher"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the launcher can be imported where there is no ROS.
    if name == "BodyPublisher":
        from proximity_monitor.ros.launcher import why_no_ros

        if reason := why_no_ros():
            raise ImportError(f"BodyPublisher cannot be used: {reason}")
        from proximity_monitor.ros.body_publisher import BodyPublisher

        return BodyPublisher
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
