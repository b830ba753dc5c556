"""Finds a configuration's topics in a bag, and hands their messages to `Inputs` in order."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.stamps import nanoseconds
from proximity_monitor.replay.bag import Bag
from proximity_monitor.replay.ordering import MOST_BYTES, WINDOW, Item, Role, in_order
from proximity_monitor.replay.salvage import Record
from proximity_monitor.replay.sorting import Disorder
from proximity_monitor.replay.typestore import OURS, typestore
from proximity_monitor.wire import topics
from proximity_monitor.wire.incoming import Channel, Route, routes

_TRANSFORMS, _MESH, _VERTICES = "tf2_msgs/msg/TFMessage", OURS + "BodyMesh", OURS + "BodyVertices"
_JOINTS, _CLOUD = "sensor_msgs/msg/JointState", "sensor_msgs/msg/PointCloud2"
_OBJECT = "moveit_msgs/msg/CollisionObject"
_TYPES = {
    Channel.DESCRIPTION: "std_msgs/msg/String",
    Channel.TF_STATIC: _TRANSFORMS,
    Channel.TF: _TRANSFORMS,
    Channel.MESH: _MESH,
    Channel.VERTICES: _VERTICES,
    Channel.JOINTS: _JOINTS,
    Channel.CLOUD: _CLOUD,
    Channel.SHAPE: "shape_msgs/msg/Mesh",
    Channel.OBJECT: _OBJECT,
}
_ROLES = {
    **dict.fromkeys((Channel.TF, Channel.VERTICES, Channel.JOINTS, Channel.CLOUD), Role.TIMED),
    **dict.fromkeys((Channel.SHAPE, Channel.OBJECT), Role.ASIDE),
}

Listener = Callable[[Any, int], None]
"""Takes a message, and the time in nanoseconds."""


class Feed:
    """Raises `ProximityError` for a bag in which there is nothing to replay.

    With no `namespace`, it takes the one in which the bag has the most of the relative topics.
    """

    def __init__(self, bag: Bag, inputs: Inputs, namespace: str | None) -> None:
        self._bag, self._inputs, self._held = bag, inputs, bag.topics
        self._routes = [route for route in routes(inputs) if route.channel in _TYPES]
        self._namespace = self._guess_namespace() if namespace is None else namespace.strip("/")
        self.now = 0
        self.was_sorted = False
        self.last_recorded = 0
        """The latest record time of an input."""
        self._listeners: dict[str, list[Listener]] = {}
        self._roles: dict[str, Role] = {}
        self._unclaimed: dict[str, Any] = {}
        """The last mesh on each topic that a structure may yet be added for."""
        self._check_something_is_there()
        for route in self._routes:
            self._follow(route)

    @property
    def absent(self) -> list[str]:
        """The topics that the monitor cannot do without, and that the bag lacks."""
        needed = set(Channel) - {Channel.TF, Channel.TF_STATIC, Channel.VERTICES}
        names = [self.resolve(route.topic) for route in self._routes if route.channel in needed]
        return [name for name in names if name not in self._held]

    def resolve(self, topic: str, namespace: str | None = None) -> str:
        """A topic's name in the bag."""
        if topic in (topics.TF, topics.TF_STATIC) and topic not in self._held:
            topic = topic[1:]  # A namespaced system often has these remapped into its namespace.
        if topic.startswith("/"):
            return topic
        namespace = self._namespace if namespace is None else namespace
        return "/" + "/".join(filter(None, (namespace, topic.replace("~", "nbody_node"))))

    def listen(self, topic: str, type_name: str, role: Role, listener: Listener) -> bool:
        """Have a topic delivered, and say whether the bag holds it."""
        name = self.resolve(topic)
        if name not in self._held:
            return False
        if self._held[name] != type_name:
            raise ProximityError(f"{name} holds {self._held[name]}, not {type_name}")
        self._listeners.setdefault(name, []).append(listener)
        self._roles.setdefault(name, role)
        return True

    def expect_structures(self) -> None:
        """Read every body's topics, since it is not known yet which will be added."""
        for name, kind in self._held.items():
            if kind in (_MESH, _VERTICES):
                self._roles.setdefault(name, Role.LATCHED if kind == _MESH else Role.ASIDE)

    def extend(self, now: int) -> None:
        """Follow the structures that were added since the last call."""
        known = {route.topic for route in self._routes}
        for route in routes(self._inputs):
            if route.channel in _TYPES and route.topic not in known:
                self._routes.append(route)
                self._follow(route)
                if (mesh := self._unclaimed.pop(self.resolve(route.topic), None)) is not None:
                    route.deliver(mesh, now)

    def items(self) -> Iterator[Item]:
        """It reads the bag once ahead, to learn how far out of order it is."""
        items, leader = self._with_leader(self._read())
        if leader is None:
            return in_order(items, None)
        disorder = Disorder(items, leader)
        if disorder.is_frozen:
            self._bag.fault(f"{leader} goes on changing while its stamp stands still")
        ordered = in_order(*self._with_leader(self._read()))
        self.was_sorted = disorder.needs_sorting
        return (
            in_order(*self._with_leader(disorder.sorted(ordered))) if self.was_sorted else ordered
        )

    def deliver(self, item: Item) -> None:
        self.now = item.stamp
        for listener in self._listeners.get(item.topic, ()):
            listener(item.message, item.stamp)
        if item.topic not in self._listeners and self._held[item.topic] == _MESH:
            self._unclaimed[item.topic] = item.message

    def _read(self) -> Iterator[Item]:
        return (item for record in self._bag.records(self._roles) for item in self._decode(record))

    def _with_leader(self, items: Iterator[Item]) -> tuple[Iterator[Item], str | None]:
        opening, weight, since = [], 0, None
        for item in items:
            opening.append(item)
            weight += item.weight
            if since is None and item.role is Role.TIMED and item.stamp > 0:
                since = item.recorded
            if weight > MOST_BYTES or (since is not None and item.recorded - since > WINDOW):
                break
        frames = self._frames_in_use(opening)
        leader, first = self._leader(opening, frames), iter(opening)
        del opening
        return (self._set_aside(item, leader, frames) for item in chain(first, items)), leader

    def _named(self) -> list[str]:
        return [route.topic for route in self._routes if _TYPES[route.channel] != _TRANSFORMS]

    def _guess_namespace(self) -> str:
        ours = [topics.PAIRS, topics.STRUCTURES, topics.THRESHOLDS]
        for group in (self._named(), ours):
            tails = [self.resolve(topic, "") for topic in group if not topic.startswith("/")]
            votes = Counter(
                name.removesuffix(tail).strip("/")
                for name in self._held
                for tail in tails
                if name.endswith(tail)
            )
            best = sorted(name for name, count in votes.items() if count == max(votes.values()))
            if len(best) > 1 and "" not in votes:
                listed = ", ".join(f"/{name}" for name in best)
                raise ProximityError(f"its topics are in each of {listed}: give --namespace")
            if best:
                return best[0]
        return ""

    def _check_something_is_there(self) -> None:
        settings, wanted = self._inputs.settings, self._named()
        if not wanted or any(not getattr(m, "joint_topics", ()) for m in settings.movers.values()):
            wanted += [topics.TF] if wanted else [topics.TF, topics.TF_STATIC]
        if self._held.keys().isdisjoint(map(self.resolve, wanted)):
            what = "it has none of the topics" if self._held else "it is empty, and lacks all those"
            names = ", ".join(map(self.resolve, wanted))
            raise ProximityError(f"{what} that are needed ({names}); {self._bag.contents()}")

    def _follow(self, route: Route) -> None:
        role = _ROLES.get(route.channel, Role.LATCHED)
        self.listen(route.topic, _TYPES[route.channel], role, route.deliver)

    def _decode(self, record: Record) -> Iterator[Item]:
        topic, role = record.topic, self._roles[record.topic]
        if role is not Role.ASIDE:
            self.last_recorded = max(self.last_recorded, record.time)
        try:
            message: Any = typestore().deserialize_cdr(record.data, self._held[topic])
        except Exception:  # rosbags has no one error for bytes that do not fit their type.
            self._bag.fault(f"a message on {topic} is not a readable {self._held[topic]}")
            return
        if self._held[topic] != _TRANSFORMS:
            # MoveIt applies edits as they arrive, whatever their stamps.
            stamped = hasattr(message, "header") and self._held[topic] != _OBJECT
            stamp = nanoseconds(message.header.stamp) if stamped else 0
            yield Item(topic, topic, role, stamp, record.time, message, len(record.data))
            return
        for each in message.transforms:
            stream, stamp = _stream_of(each.child_frame_id), nanoseconds(each.header.stamp)
            yield Item(topic, stream, role, stamp, record.time, type(message)([each]), 0)

    def _frames_in_use(self, opening: list[Item]) -> set[str] | None:
        """The frames that place our bodies; None for all."""
        settings = self._inputs.settings
        if any(not robot.joint_topics for robot in settings.robots.values()):
            return None
        parents = {fixed.child: fixed.parent for fixed in settings.static_transforms.values()}
        frames = [settings.world_frame, *(f for s in self._inputs.sources for f in s.frames())]
        frames += [
            b.frame for b in (*settings.tools.values(), *settings.anatomy.values()) if b.frame
        ]
        for item in opening:
            if self._held[item.topic] == _TRANSFORMS:
                (each,) = item.message.transforms
                parents[each.child_frame_id.lstrip("/")] = each.header.frame_id.lstrip("/")
            elif self._held[item.topic] in (_MESH, _VERTICES, _CLOUD, _OBJECT):
                frames.append(item.message.header.frame_id.lstrip("/"))
        used: set[str] = set()
        while frames:
            if (stream := _stream_of(frame := frames.pop())) not in used:
                used.add(stream)
                frames += [parents[frame]] if frame in parents else []
        return used

    def _is_foreign(self, item: Item, frames: set[str] | None) -> bool:
        is_transform = self._held[item.topic] == _TRANSFORMS
        return is_transform and frames is not None and item.stream not in frames

    def _set_aside(self, item: Item, leader: str | None, frames: set[str] | None) -> Item:
        if item.role is Role.TIMED and self._is_foreign(item, frames) and item.stream != leader:
            item.role = item.own_role = Role.FOREIGN
        return item

    def _leader(self, opening: list[Item], frames: set[str] | None) -> str | None:
        """Joints if there are any, else the busiest of the streams that move our bodies."""
        votes = Counter(
            (kind == _JOINTS, not self._is_foreign(item, frames), item.stream, kind == _MESH)
            for item in opening
            if item.stamp > 0
            and ((kind := self._held[item.topic]) == _MESH or item.role is Role.TIMED)
        )
        # Some publishers stream whole meshes. One or two are only latched.
        ranked = [(not key[3], *key[:2], n, key[2]) for key, n in votes.items() if n > 2 * key[3]]
        return max(ranked)[-1] if ranked else None


def _stream_of(frame: str) -> str:
    return f"frame {frame.lstrip('/')}"
