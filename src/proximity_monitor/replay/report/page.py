"""Fills the page's template, and puts its scripts, styles and figures inside it."""

import math
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from proximity_monitor import __version__
from proximity_monitor.replay.report import charts, view
from proximity_monitor.replay.report.plotting import COLOURS, MM
from proximity_monitor.replay.result import BagResult, Event, Figures, StructureResult

_PACKAGE = "proximity_monitor.replay.report"
_MISSING = "\N{EN DASH}"


def render(result: BagResult) -> str:
    """The whole page. The same result always gives the same text."""
    structures = sorted(result.structures.items(), key=_most_telling_first)
    rows = charts.timeline(result, structures)
    scene = result.closest and view.scene(result.closest, result.structures)
    figures = {"charts": [row.figure for row in rows], "scene": scene and scene.figure}
    page = _environment().get_template("page.html")
    text = page.render(
        result=result, structures=structures, rows=rows, scene=scene, figures=figures
    )
    # A file's name may hold bytes that are not text, which could not be written out.
    return text.encode(errors="replace").decode()


def _most_telling_first(entry: tuple[str, StructureResult]) -> tuple[bool, float]:
    figures = entry[1].figures
    spare = -math.inf if figures.min_distance is None else figures.min_distance
    return not figures.guard, spare - figures.stop_distance


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    environment.filters |= {
        "mm": _millimetres,
        "seconds": _seconds,
        "gap": _gap,
        "zone": _zone,
        "tone": _tone,
    }
    library = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    scripts = [library, files(_PACKAGE).joinpath("page.js").read_text(encoding="utf-8")]
    environment.globals |= {
        "version": __version__,
        "colours": COLOURS,
        "opacities": view.OPACITIES,
        "scripts": [Markup(script) for script in scripts],
        "script_hashes": [b64encode(sha256(each.encode()).digest()).decode() for each in scripts],
    }
    return environment


def _millimetres(metres: float | None) -> str:
    """Rounded down, so that it never shows more room than there was."""
    if metres is None or not math.isfinite(metres):
        return _MISSING
    hundredths = math.floor(metres * MM * 100 + 1e-9)
    return f"{hundredths / 100:.2f} mm".replace("-", "\N{MINUS SIGN}")


def _gap(metres: float | None) -> str:
    """A difference between two answers, which may be of any order of magnitude."""
    return _MISSING if metres is None else f"{metres * MM:.3g} mm"


def _seconds(seconds: float | None, decimals: int = 2) -> str:
    if seconds is None:
        return _MISSING
    least = 10.0**-decimals
    return f"< {least:g} s" if 0 < seconds < least else f"{seconds:.{decimals}f} s"


def _tone(event: Event) -> str:
    """The colour of an event's mark, if it has one. A state's detail begins with its level."""
    word = event.detail.partition(":")[0].lower() if event.kind == "state" else event.kind
    return "unknown" if word in ("blind", "refused") else word if word in COLOURS else ""


def _zone(figures: Figures) -> str:
    """The worst that befell a structure. The times count too, since thresholds may change."""
    if figures.min_distance is None:
        return "unknown"
    if figures.contacts or figures.min_distance <= 0:
        return "contact"
    if figures.time_below_stop or figures.min_distance <= figures.stop_distance:
        return "stop"
    if figures.time_below_slow or figures.min_distance < figures.slow_distance:
        return "slow"
    return "clear"
