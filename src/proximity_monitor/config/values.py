"""The kinds of value that settings hold, and the base that refuses unknown keys."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from proximity_monitor.errors import ProximityError, check_choice, unknown_name


class Section(BaseModel):
    """A group of settings that cannot change and has no keys but its own."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise unknown_name("key", key, cls.model_fields)
        return given

    def _fill(self, key: str, value: object) -> None:
        """Set a value that depends on other keys, while the section is being validated."""
        self.__dict__[key] = value


def one_of(what: str, choices: Collection[str]) -> BeforeValidator:
    """A validator whose error lists `choices`."""

    def check(value: object) -> object:
        check_choice(what, value, choices)
        return value

    return BeforeValidator(check)


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ProximityError(f"{value!r} is not {rule}")
        return value

    return AfterValidator(check)


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ProximityError(f"expected a number, not {value}")
    return value


def _resolve(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip() or "\0" in str(value):
        raise ProximityError(f"expected a path, not {value!r}")
    if re.match(r"\w+://", str(value)):
        raise ProximityError(f"expected a path, not the URI {value!r}")
    try:
        path = Path(value).expanduser()
    except RuntimeError:
        raise ProximityError(f"cannot find the home folder in {value!r}") from None
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path


def _as_list(value: object) -> object:
    return () if value is None else (value,) if isinstance(value, str | Path) else value


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | int | float) else value


Number = Annotated[float, BeforeValidator(_not_a_flag)]
NonNegative = Annotated[float, Field(ge=0), BeforeValidator(_not_a_flag)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_a_flag)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_not_a_flag)]
Name = Annotated[str, _matching(r"[A-Za-z0-9_]+", "a name: use letters, digits and _")]
Text = Annotated[str, _matching(r"\S(.*\S)?", "a name: it is empty, or has a space at one end")]
Frame = Annotated[
    str,
    _matching(r"/?[^\s/](.*\S)?", "the name of a frame"),
    AfterValidator(lambda name: name.lstrip("/")),
]
Topic = Annotated[
    str,
    _matching(
        r"(~?/)?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*",
        "a ROS topic: use letters, digits and _ between single slashes, with no digit first",
    ),
]
File = Annotated[Path, BeforeValidator(_resolve)]

LIST = BeforeValidator(_as_list)
"""Takes one value, or none, in place of a list."""
AS_TEXT = BeforeValidator(_as_text)
"""Takes what a file gives as text from a ROS parameter too, which has a type."""
GROUP = BeforeValidator(lambda value: {} if value is None else value)
"""Takes a key whose entries are all commented out."""
