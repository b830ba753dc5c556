"""Joints, and the checks that make a tree of them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from proximity_monitor.errors import ProximityError, naming, unknown_name
from proximity_monitor.results import Floats


class Motion(Enum):
    """How a joint moves its child."""

    FIXED = "fixed"
    TURN = "turn"
    SLIDE = "slide"


@dataclass(frozen=True, eq=False)
class Joint:
    """Places `child` in `parent`: by `origin`, then by `multiplier * driver + offset` on `axis`."""

    name: str
    motion: Motion
    parent: str
    child: str
    origin: Floats
    axis: Floats
    """Unit length, in the child's frame."""
    driver: str
    """The joint whose value moves this one: itself, unless it mimics."""
    multiplier: float = 1.0
    offset: float = 0.0
    limits: tuple[float, float] | None = None
    """The range that the description gives, if any. Nothing is held to it."""


def find_root(links: Sequence[str], joints: Sequence[Joint]) -> str:
    """The one link that is no joint's child. Raises unless all the others hang from it."""
    if not links:
        raise ProximityError("the robot has no links")
    for what, names in (("link", links), ("joint", [joint.name for joint in joints])):
        for name, count in Counter(names).items():
            if count > 1:
                raise ProximityError(f"{what} {name!r} is defined {count} times")
    known = dict.fromkeys(links)
    above: dict[str, Joint] = {}
    for joint in joints:
        with naming(f"joint {joint.name!r}"):
            for link in (joint.parent, joint.child):
                if link not in known:
                    raise unknown_name("link", link, known)
        if above.setdefault(joint.child, joint) is not joint:
            raise ProximityError(
                f"link {joint.child!r} is the child of both {above[joint.child].name!r} and "
                f"{joint.name!r}; the joints must form a tree, with no cycle"
            )
    roots = [link for link in links if link not in above]
    if len(roots) > 1:
        raise ProximityError(f"no joint connects the links {', '.join(map(repr, roots))}")
    reached = set(joints_below(roots[0], joints)) if roots else set()
    if stray := [joint.name for joint in joints if joint not in reached]:
        raise ProximityError(f"there is a cycle among the joints {', '.join(map(repr, stray))}")
    return roots[0]


def joints_below(link: str, joints: Sequence[Joint]) -> list[Joint]:
    """The joints of the subtree at `link`, each after the joint above it."""
    children = defaultdict(list)
    for joint in joints:
        children[joint.parent].append(joint)
    found = list(children[link])
    for joint in found:
        found.extend(children[joint.child])
    return found


def fold_mimics(joints: Sequence[Joint]) -> list[Joint]:
    """The same joints, each driven directly by the independent joint at the end of its chain."""
    movable = {joint.name: joint for joint in joints if joint.motion is not Motion.FIXED}
    folded = []
    for joint in joints:
        chain = [joint.name]
        while joint.name in movable and joint.driver != chain[-1]:
            if joint.driver in chain:
                names = " -> ".join([*chain, joint.driver])
                raise ProximityError(f"joints mimic each other in a cycle: {names}")
            if joint.driver not in movable:
                with naming(f"joint {chain[-1]!r} cannot mimic"):
                    raise unknown_name("movable joint", joint.driver, movable)
            leader = movable[joint.driver]
            chain.append(leader.name)
            joint = replace(
                joint,
                driver=leader.driver,
                multiplier=joint.multiplier * leader.multiplier,
                offset=joint.multiplier * leader.offset + joint.offset,
            )
        folded.append(joint)
    return folded
