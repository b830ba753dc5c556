"""Expands a xacro file with ROS's own library, which is lent our packages and text encodings."""

import re
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.dom import minidom

import xacro
from xacro import substitution_args

from proximity_monitor.errors import ProximityError, naming, unknown_name
from proximity_monitor.files.markup import parse_xml
from proximity_monitor.files.resources import find_package
from proximity_monitor.files.text import decode, read_bytes

_ARGUMENT = re.compile(r"""(?:\$\(arg\s+|\barg\(['"]|:arg\s[^>]*?name\s*=\s*['"])([^\s'")]+)""")
_LIBRARY = threading.Lock()
"""xacro keeps its state in globals."""


def expand_xacro(file: Path, packages: Sequence[Path], arguments: Mapping[str, object]) -> str:
    """The URDF. An argument that none of the files mentions is taken for a misspelling."""
    mentioned: set[str] = set()

    def parse(_: None, name: str) -> Any:
        if not Path(name).exists():
            return own_parse(None, name)  # Its own error is what lets an include be optional.
        with naming(Path(name).name):
            text = decode(read_bytes(Path(name)))
            parse_xml(text, None)
        mentioned.update(_ARGUMENT.findall(text))
        return minidom.parseString(text.strip("\ufeff \t\r\n\0"))

    def includes(given: str, symbols: Any) -> list[str]:
        # xacro takes a name with brackets for a pattern, and only warns if nothing matches.
        name = xacro.abs_filename_spec(xacro.eval_text(given, symbols))
        if Path(name).exists():
            return [name]
        return list(own_includes(given, symbols)) or ([] if Path(name).parent.is_dir() else [name])

    def find(package: str) -> str:
        try:
            return str(find_package(package, packages))
        except ProximityError:
            # Simulators' and controllers' packages are often named, but matter only if opened.
            return f"/(package {package} is neither in package_paths nor in the ament index)"

    mappings = {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in arguments.items()
    }
    with _LIBRARY:
        own_parse, own_find = xacro.parse, substitution_args._eval_find
        xacro.parse, substitution_args._eval_find = parse, find
        own_includes, xacro.get_include_files = xacro.get_include_files, includes
        try:
            expanded: str = xacro.process_file(str(file), mappings=mappings).documentElement.toxml()
        except ProximityError:
            raise
        except Exception as error:  # Expressions raise anything at all.
            cause = " ".join(str(error).split())
            raise ProximityError(f"cannot expand it as xacro: {cause:.400}") from error
        finally:
            xacro.parse, substitution_args._eval_find = own_parse, own_find
            xacro.get_include_files = own_includes
    if unused := arguments.keys() - mentioned:
        raise unknown_name("xacro argument", min(unused), sorted(mentioned))
    return expanded
