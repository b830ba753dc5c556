"""Replays one bag under one configuration, and gives the verdict."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError
from proximity_monitor.monitor.inputs import Inputs
from proximity_monitor.monitor.stamps import SECOND
from proximity_monitor.replay.approach import Approaches
from proximity_monitor.replay.bag import Bag
from proximity_monitor.replay.bag_writer import BagWriter
from proximity_monitor.replay.feed import Feed
from proximity_monitor.replay.ledger import Ledger
from proximity_monitor.replay.live import LiveComparer
from proximity_monitor.replay.options import Options
from proximity_monitor.replay.ordering import Role
from proximity_monitor.replay.pacing import Zones
from proximity_monitor.replay.player import Player
from proximity_monitor.replay.result import BagResult, Moment
from proximity_monitor.replay.results_bag import ResultsBag
from proximity_monitor.replay.sampling import samples
from proximity_monitor.replay.typestore import OURS
from proximity_monitor.replay.verify import Verifier
from proximity_monitor.wire import topics

_MOST_WARNINGS = 20


class Scoring:
    """`run` writes the tables, and the results bag if one is wanted, into `folder`."""

    def __init__(self, bag: Bag, settings: Settings, options: Options, folder: Path) -> None:
        self._bag, self._options, self._folder = bag, options, folder
        if options.results_bag is None:
            # Separation vectors decide nothing, and cost more than all the rest.
            settings = settings.model_copy(update={"separations": 0})
        self._inputs = Inputs(settings, self._refused)
        self.feed = Feed(bag, self._inputs, options.namespace)
        self._warnings: dict[str, str] = {}
        self._refusals: dict[str, int] = {}
        """By source: the time of the last that became an event."""
        self._approaches = Approaches()

    def run(self, prefix: str = "") -> BagResult:
        """The names of the tables start with `prefix`. The result's own names are left empty."""
        options, feed, inputs = self._options, self.feed, self._inputs
        with ExitStack() as stack:
            tables = (
                stack.enter_context((self._folder / name).open("w", encoding="utf-8", newline=""))
                for name in (f"{prefix}series.csv", f"{prefix}events.csv")
            )
            ledger = self._ledger = Ledger(*tables)
            self._follow_changes()
            live = LiveComparer(feed, inputs, ledger) if options.live else None
            every_cycle = options.every_cycle or bool(options.results_bag)
            player = Player(inputs, ledger, every_cycle, self._bag.length)
            verifier = Verifier()
            player.watchers += [self._approaches, *([verifier] if options.verify else [])]
            if options.results_bag is not None:
                writer = BagWriter(self._folder / "results", options.results_bag)
                player.watchers.append(ResultsBag(stack.enter_context(writer)))
            if live is not None:
                player.on_sample = live.see_sample
            period = max(round(SECOND / inputs.settings.rate), 1)
            span = options.start * SECOND, math.inf if options.end is None else options.end * SECOND
            player.play(
                samples(feed.items(), feed.deliver, period, span, live.topics if live else ())
            )
        if player.start_stamp is None:
            raise ProximityError(
                f"it ends before --start, {options.start:g} s"
                if options.start
                else f"none of the needed messages can be read; {self._bag.contents()}"
            )
        result = self._result(player, player.start_stamp)
        result.live = live.result() if live else None
        if options.verify:
            minima = [account.closest for account in ledger.accounts.values() if account.closest]
            result.verification = verifier.result(minima)
        result.reasons = [*self._reasons(player), *_doubts(result)]
        result.passed = not result.reasons
        return result

    def _follow_changes(self) -> None:
        feed = self.feed
        if feed.listen(topics.STRUCTURES, OURS + "StructureArray", Role.LATCHED, self._add):
            feed.expect_structures()
        if not self._options.fixed_thresholds:
            feed.listen(topics.THRESHOLDS, OURS + "ThresholdArray", Role.LATCHED, self._change)

    def _add(self, message: Any, now: int) -> None:
        for each in message.structures:
            try:
                # An entry of the configuration wins, so that its settings can be tried.
                if each.name not in self._inputs.structures:
                    self._inputs.add_structure(each.name, each.topic, each.settings)
            except ProximityError as error:
                self._bag.fault(f"a structure that was added while recording is unusable: {error}")
        self.feed.extend(now)

    def _change(self, message: Any, now: int) -> None:
        changes = {each.name: each.value for each in message.thresholds}
        if changes == self._inputs.thresholds:
            return
        try:
            self._inputs.set_thresholds(changes)
        except ProximityError as error:
            self._refused(topics.THRESHOLDS, f"refused the recorded thresholds: {error}")
            return
        listed = ", ".join(f"{name} = {value:g}" for name, value in changes.items())
        self._event_at(now, "thresholds", "", listed or "as configured")
        self._warnings[""] = "Thresholds changed as was recorded; --fixed-thresholds ignores that."

    def _refused(self, source: str, message: str) -> None:
        if len(self._warnings) < _MOST_WARNINGS:
            self._warnings.setdefault(source, message)
        # A stream that is refused at a kilohertz must not bury the other events.
        if self._ledger.time - self._refusals.get(source, -SECOND) >= SECOND:
            self._refusals[source] = self._ledger.time
            self._event_at(self.feed.now, "refused", source, message)

    def _event_at(self, now: int, kind: str, subject: str, detail: str) -> None:
        ledger = self._ledger
        if ledger.stamp:
            ledger.event(kind, subject, detail, ago=min(ledger.stamp - now, 0))

    def _result(self, player: Player, start_stamp: int) -> BagResult:
        ledger, anatomy = self._ledger, self._inputs.settings.anatomy
        structures = {name: ledger.structure(name, entry) for name, entry in anatomy.items()}
        return BagResult(
            bag="",
            config="",
            passed=False,
            reasons=[],
            complete=not self._bag.faults,
            start_stamp=start_stamp / SECOND,
            duration=ledger.time / SECOND,
            blind_time=(ledger.blind_time if player.was_complete else ledger.time) / SECOND,
            structures=structures,
            states={robot: spans.spans for robot, spans in ledger.states.items()},
            forces={robot: buckets.series() for robot, buckets in ledger.forces.items()},
            blind=ledger.blind.spans,
            events=sorted(ledger.events, key=lambda event: event.time),
            event_count=ledger.event_count,
            closest=self._closest(),
            warnings=[*self._warnings.values(), *self._cautions(player)],
        )

    def _cautions(self, player: Player) -> Iterator[str]:
        for name in self._inputs.settings.anatomy:
            if self._ledger.accounts[name].closest is None:
                yield f"{name} was never measured."
        if (seconds := player.first_complete / SECOND) >= 1:
            yield f"The first complete sample is {seconds:.3g} s in. Blindness counts from there."
        seconds = (self._bag.end - self.feed.last_recorded) / SECOND
        if seconds >= 1 and self._options.end is None:
            yield f"Recording went on for {seconds:.3g} s after the last input. That is not scored."
        if self.feed.was_sorted:
            yield "Messages were recorded far from their place, and were sorted by their stamps."

    def _closest(self) -> Moment | None:
        minima = [
            (not entry.guard, closest)
            for name, entry in self._inputs.settings.anatomy.items()
            if (closest := self._ledger.accounts[name].closest)
        ]
        if not minima:
            return None
        for _, closest in minima:
            self._approaches.add(*closest)
        return self._approaches.moment(*min(minima, key=lambda m: (m[0], m[1][1].distance))[1])

    def _reasons(self, player: Player) -> Iterator[str]:
        ledger, anatomy = self._ledger, self._inputs.settings.anatomy
        for subject, account in ledger.accounts.items():
            if not account.entries[Zones.STOP]:
                continue
            if subject not in anatomy:
                yield f"{subject} came within their stop distance."
            elif anatomy[subject].guard and account.closest:
                near = account.closest[1]
                yield (
                    f"{near.body_a} came within the stop distance of {subject}, "
                    f"down to {near.distance * 1000:.3g} mm."
                )
        if not player.was_complete:
            absent = "".join(f" The bag lacks {topic}." for topic in self.feed.absent)
            yield f"No sample was ever complete: {ledger.unknown}.{absent}"
        elif ledger.blind_time:
            seconds = ledger.blind_time / SECOND
            yield f"The monitor was blind for {seconds:.3g} s: {ledger.blind.spans[0].label}."
        elif not player.has_pairs:
            yield "There was no pair of bodies to measure."
        if self._bag.faults:
            yield f"The bag is incomplete: {'; '.join(self._bag.faults)}."


def _doubts(result: BagResult) -> Iterator[str]:
    if (live := result.live) is not None and not live.agrees:
        difference = (live.max_difference or 0.0) * 1000
        yield (
            f"The live nodes disagree with the replay: {live.compared} distances differ by up to "
            f"{difference:.3g} mm, and they missed {live.missed_events} events and added "
            f"{live.extra_events}."
        )
    if result.verification is not None and result.verification.mismatches:
        yield f"Brute force disagrees with {len(result.verification.mismatches)} distances."
