"""Catches misspelt links in the settings, as far as the robots' descriptions are known."""

from collections.abc import Iterable, Mapping

from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError, naming, unknown_name
from proximity_monitor.monitor.robot_source import RobotSource


def check_names(
    settings: Settings, robots: Mapping[str, RobotSource], only: str | None = None
) -> None:
    """Raise `ProximityError` for a name that matches nothing. `only` is a structure to keep to."""
    links = {name: source.described_links for name, source in robots.items()}
    awaited = [name for name in links if not links[name]]
    in_full = [f"{robot}/{link}" for robot in links for link in links[robot]]

    def check(what: str, names: Iterable[str], owners: Iterable[str], others: list[str]) -> None:
        """A name may also be a bare link of one of `owners`."""
        owners = list(owners)
        known = [*others, *in_full, *(link for robot in owners for link in links[robot])]
        for name in names:
            robot, slash, _ = name.partition("/")
            undecided = robot in awaited if slash else not set(owners).isdisjoint(awaited)
            if name not in known and not undecided:
                raise unknown_name(what, name, known)

    tools = list(settings.tools)
    for name in settings.anatomy if only is None else [only]:
        with naming(f"anatomy.{name}"):
            check("link in ignore_links", settings.anatomy[name].ignore_links, robots, tools)
    if only is not None:
        return
    for name, source in robots.items():
        tip = source.settings.command and source.settings.command.tip_link
        if tip and source.robot is not None and tip not in source.robot.link_names:
            with naming(f"robots.{name}.command"):
                raise unknown_name("tip_link", tip, source.robot.link_names)
        jointed = source.robot is not None and source.robot.joint_names
        if source.settings.command and jointed and not source.settings.joint_topics:
            raise ProximityError(
                f"robots.{name}.command: the filter needs joint_topics, to know how each link moves"
            )
    for name, tool in settings.tools.items():
        if tool.attached_to is not None:
            with naming(f"tools.{name}"):
                check(
                    "link in touch_links", tool.touch_links, tool.attached_to.split("/")[:1], tools
                )
    with naming("allowed_collisions"):
        for first, others in settings.allowed_collisions.items():
            check("link", [name for name in (first, *others) if "/" in name], (), [])
