"""summary.json, a stored format: keys may be added, and none may change its meaning."""

from dataclasses import asdict
from typing import Any

from proximity_monitor.replay.result import BagResult

VERSION = 1


def summary_of(result: BagResult) -> dict[str, Any]:
    summary = {
        "version": VERSION,
        "passed": result.passed,
        "reasons": result.reasons,
        "warnings": result.warnings,
        "complete": result.complete,
        "start_stamp": result.start_stamp,
        "duration": result.duration,
        "blind_time": result.blind_time,
        "structures": {name: asdict(each.figures) for name, each in result.structures.items()},
        "live": result.live and asdict(result.live),
        "verification": result.verification and asdict(result.verification),
        "compared": result.other and summary_of(result.other),
    }
    return {key: _finite(value) for key, value in summary.items()}


def _finite(value: Any) -> Any:
    """With null for each number that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not abs(value) < float("inf") else value
