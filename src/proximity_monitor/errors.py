"""The one error that bad input raises, and the wording that its messages share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class ProximityError(ValueError):
    """Input that cannot be used. The message names the input and the cause."""


def unknown_name(what: str, name: object, known: Collection[str]) -> ProximityError:
    """The error for a name outside `known`, with the nearest valid name and the choices."""
    nearest = get_close_matches(str(name), list(known), n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    choices = f"the choices are {', '.join(known)}" if known else "there are none"
    return ProximityError(f"unknown {what} {name!r}{hint}; {choices}")


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise unknown_name(what, value, choices)


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Put `subject` in front of the message of any `ProximityError` raised inside."""
    try:
        yield
    except ProximityError as error:
        raise ProximityError(f"{subject}: {error}") from error.__cause__
