"""YAML as nested dicts, lists and text.

Scalars stay text, and each setting converts its own. YAML's own guesses are wrong here: it takes
`1e-3` for text, `010` for 8, and a frame named `no` for false.
"""

from typing import Any

import yaml

from proximity_monitor.errors import ProximityError

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_MAX_VALUES = 100_000
"""Aliases can make a few lines stand for billions of values."""


def parse_yaml(text: str) -> Any:
    """The one document in `text`. Keys with dots are nested, as in ROS parameter files."""
    try:
        documents = [n for n in yaml.compose_all(text, yaml.SafeLoader) if n.tag != _NULL]
        if len(documents) > 1:
            raise ProximityError(f"{_line(documents[1])}: a second YAML document starts here")
        return _Builder().build(documents[0]) if documents else None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        hint = "; indent with spaces, not tabs" if "'\\t'" in cause else ""
        if mark and "\N{NO-BREAK SPACE}" in "".join(text.splitlines()[: mark.line + 1][-2:]):
            hint = "; there is a no-break space here or just above: type a plain one"
        raise ProximityError(f"{place}not valid YAML: {cause}{hint}") from None
    except yaml.YAMLError as error:
        raise ProximityError(f"not valid YAML: {str(error).splitlines()[0]}") from None
    except ProximityError:
        raise
    except (ValueError, OverflowError) as error:  # PyYAML trusts the numbers in escapes.
        raise ProximityError(f"not valid YAML: {error!s:.120}") from None
    except RecursionError:
        raise ProximityError("the YAML is nested too deeply, or an alias holds itself") from None


def _line(node: yaml.Node) -> str:
    return f"line {node.start_mark.line + 1}"


def _text(node: yaml.Node) -> str:
    """JSON writers escape a rare character as two halves, which PyYAML leaves apart."""
    try:
        return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise ProximityError(f"{_line(node)}: {node.value!r:.80} is not valid text") from None


class _Builder:
    def __init__(self) -> None:
        self._count = 0

    def build(self, node: yaml.Node) -> Any:
        self._count += 1
        if self._count > _MAX_VALUES:
            raise ProximityError(f"the file holds more than {_MAX_VALUES} values")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item) for item in node.value]
        return None if node.tag == _NULL else _text(node)

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        seen: dict[str, yaml.Node] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise ProximityError(f"{_line(key)}: a key must be plain text")
            if key.value in seen:
                raise ProximityError(
                    f"{_line(key)}: key {key.value!r} was already given on {_line(seen[key.value])}"
                )
            seen[key.value] = key
            value = self.build(child)
            if key.tag == _MERGE:
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        raise ProximityError(f"{_line(key)}: << can only merge a mapping")
                    inherited = base | inherited
                continue
            for part in reversed(_text(key).split(".")):
                value = {part: value}
            _join(own, value, key)
        return inherited | own


def _join(target: dict[str, Any], more: dict[str, Any], key: yaml.Node) -> None:
    for name, value in more.items():
        if name not in target:
            target[name] = value
        elif isinstance(target[name], dict) and isinstance(value, dict):
            _join(target[name], value, key)
        else:
            raise ProximityError(f"{_line(key)}: key {name!r} was already given")
