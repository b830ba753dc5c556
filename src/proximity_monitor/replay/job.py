"""One bag, from its files to its output folder. A job can be sent to another process or host."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from proximity_monitor import __version__
from proximity_monitor.config.settings import Settings
from proximity_monitor.errors import ProximityError
from proximity_monitor.files.text import noting_files
from proximity_monitor.replay.bag import Bag, bag_files, bag_name
from proximity_monitor.replay.folder import Folder
from proximity_monitor.replay.options import Options
from proximity_monitor.replay.overrides import for_bag
from proximity_monitor.replay.summary import summary_of

SUMMARY = "summary.json"

Summary = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """Its paths are absolute."""

    bag: Path
    out: Path
    configs: dict[str, Settings]
    """By file name: the one that decides, and any to compare with it."""
    options: Options

    def finished(self) -> Summary | None:
        """The summary that an earlier run left, if nothing that went into it has changed."""
        with suppress(ProximityError, OSError, TypeError, KeyError):
            note = Folder(self.out).note
            if note["inputs"] == self._fingerprint(note["files"]):
                return dict(json.loads((self.out / SUMMARY).read_bytes()))
        return None

    def run(self) -> Summary:
        """Raises `ProximityError`, and then leaves the output folder as it was."""
        from proximity_monitor.replay.report import render
        from proximity_monitor.replay.scoring import Scoring

        folder, results = Folder(self.out), []
        folder.check([SUMMARY, "series.csv", "events.csv", "report.html"])
        folder.check(["results"] if self.options.results_bag else [])
        with Bag(self.bag) as bag, folder.draft() as draft, noting_files() as read:
            options, prefix = self.options, ""
            for name, shared in self.configs.items():
                settings = for_bag(shared, self.bag)
                scoring = Scoring(bag, settings, options, draft)
                results.append(replace(scoring.run(prefix), bag=bag_name(self.bag), config=name))
                plain = Options(
                    options.start, options.end, options.namespace, fixed_thresholds=True
                )
                options, prefix = replace(plain, every_cycle=options.every_cycle), "compared_"
            result = replace(results[0], other=results[1] if len(results) > 1 else None)
            summary = summary_of(result)
            (draft / SUMMARY).write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n")
            (draft / "report.html").write_text(render(result), "utf-8", errors="replace")
            files = sorted(map(str, read))
            folder.publish(draft, SUMMARY, {"files": files, "inputs": self._fingerprint(files)})
        return summary

    def _fingerprint(self, files: Iterable[str]) -> str:
        recording = [*bag_files(self.bag), *self.bag.glob("metadata.yaml")]
        states = [
            (str(path), path.stat().st_size, path.stat().st_mtime_ns)
            for path in (*recording, *map(Path, files))
        ]
        settings = [for_bag(each, self.bag).model_dump_json() for each in self.configs.values()]
        text = ascii((__version__, self.options, settings, states))
        return hashlib.sha256(text.encode()).hexdigest()
