"""A replay's result with every part filled in, for the tests of what presents it."""

from dataclasses import replace

import numpy as np
import trimesh

from proximity_monitor.replay.result import (
    BagResult,
    Event,
    Figures,
    LiveComparison,
    Moment,
    PlacedBody,
    Series,
    Span,
    StructureResult,
    Verification,
)

RADIUS, NEAREST, WHEN = 0.04, 0.003, 5.0
BLIND = 7.0, 8.0


def structure(link, offset=0.0, stop=0.005, guard=True):
    times = np.linspace(0, 10, 201)
    values = NEAREST + offset + 0.0015 * (times - WHEN) ** 2
    values[(times > BLIND[0]) & (times < BLIND[1])] = np.nan
    below = [float((values < limit).sum() * 0.05) for limit in (0.02, stop)]
    figures = Figures(NEAREST + offset, 100 + WHEN, link, *below, 0, stop, 0.02, guard)
    return StructureResult(figures, WHEN, Series(times, values), [(0.0, stop, 0.02)])


def moment(organ, link, detail=3):
    """A rod that stands over a ball, away from the origin."""
    centre = np.array([1.0, 2.0, 0.5])
    ball = trimesh.creation.icosphere(detail, RADIUS)
    tip = np.array([0, 0, RADIUS + NEAREST])
    rod = trimesh.creation.box(
        bounds=[tip - (0.003, 0.003, 0), tip + np.array([0.003, 0.003, 0.1])]
    )
    nearest = np.linalg.norm(ball.vertices - tip, axis=1)
    nearest[nearest > 0.03] = np.inf
    bodies = [
        PlacedBody(organ, True, ball.vertices + centre, np.array(ball.faces), nearest, 0.03),
        PlacedBody(link, False, rod.vertices + centre, np.array(rod.faces)),
    ]
    ends = centre + tip, centre + np.array([0, 0, RADIUS])
    return Moment(WHEN, 100 + WHEN, link, organ, NEAREST, *ends, bodies)


def result(name=str):
    """Every piece of text goes through `name`."""
    organ, link, arm = name("vessel"), name("arm/jaw"), name("arm")
    event = Event(3.85, 103.85, "stop", organ, link, 0.00499, name("detail"))
    levels = zip((0, 1.6, 3.8, 6.2, 7, 8), (1.6, 3.8, 6.2, 7, 8, 10), strict=True)
    labels = "CLEAR", "SLOW", "STOP", "SLOW", "UNKNOWN", "CLEAR"
    times = np.linspace(0, 10, 101)
    first = BagResult(
        bag=name("trial_07"),
        config=name("monitor.yaml"),
        passed=False,
        reasons=[name("It came too near.")],
        complete=True,
        start_stamp=100.0,
        duration=10.0,
        blind_time=1.0,
        structures={name("liver"): structure(link, 0.01, guard=False), organ: structure(link)},
        states={arm: [Span(*ends, label) for ends, label in zip(levels, labels, strict=True)]},
        forces={arm: Series(times, np.maximum(0, 1 - (times - WHEN) ** 2))},
        blind=[Span(*BLIND, name("stale"))],
        events=[event, replace(event, kind=name("refused"), distance=None)],
        event_count=1500,
        closest=moment(organ, link),
        warnings=[name("A topic is missing.")],
    )
    other = replace(
        first,
        config=name("looser.yaml"),
        passed=True,
        reasons=[],
        structures={organ: structure(link, stop=0.002), name("duct"): structure(link, 0.03)},
        closest=None,
    )
    return replace(
        first,
        other=other,
        live=LiveComparison(False, 1234, 2e-9, 0.004, 0.019, 1, 0, [event]),
        verification=Verification(20, 140, 3e-12, [event]),
    )
