"""XML for URDF, COLLADA and VTK: strict about syntax, with no entities and no namespaces."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from proximity_monitor.errors import ProximityError


def parse_xml(text: str, root_tag: str | None) -> Element:
    """The root element. Prefixes stay part of a name: URDFs often leave theirs undeclared."""
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = _refuse_entity
    body = text.lstrip("\ufeff \t\r\n")
    try:
        parser.Parse(body.rstrip("\0"), True)
    except expat.ExpatError as error:
        line = error.lineno + text.count("\n", 0, len(text) - len(body))
        cause = expat.ErrorString(error.code)
        raise ProximityError(f"line {line}: not valid XML: {cause}") from None
    root = builder.close()
    if root_tag not in (None, root.tag):
        raise ProximityError(f"its root element is <{root.tag}>, not <{root_tag}>")
    return root


def _refuse_entity(name: str, *_: object) -> None:
    raise ProximityError(f"XML entities are not supported, and it declares {name!r}")
