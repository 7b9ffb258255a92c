"""XMP: reading its simple properties, and writing it back without the pictures that it may hold or point to."""

import json
import re
from collections.abc import Iterator
from typing import TypeAlias
from xml.dom import XMLNS_NAMESPACE, minidom
from xml.parsers.expat import ExpatError

Property: TypeAlias = minidom.Attr | minidom.Element

TIFF = "http://ns.adobe.com/tiff/1.0/"
PANORAMA = "http://ns.google.com/photos/1.0/panorama/"
NOTE = "http://ns.adobe.com/xmp/note/"
# Namespaces that describe second images, depth maps, gain maps and clips. A gain map that is kept is described afresh.
ATTACHMENTS = re.compile(
    r"ns\.google\.com/photos/(1\.0/(image|depthmap|container|audio)|dd/)"
    r"|ns\.adobe\.com/(hdr-gain-map|xap/1\.0/g/img|xmp/note)"
    r"|ns\.apple\.com/(HDRGainMap|depthData|pixeldatainfo)"
)
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
# Orientation is for EXIF alone to say. Camera Raw's tables hold the outlines of what was selected in it.
_STALE_PROPERTIES = re.compile(r"Thumbnails|PageInfo|Orientation|MotionPhoto.*|MicroVideo.*|Table_[0-9A-F]{32}")
_ENCODED_DATA = re.compile(r"([A-Za-z0-9+/]{60,76}\s*){3}")  # three lines of base64, wrapped or not
_DAMAGE = ExpatError, LookupError, ValueError, RecursionError


def new_packet(attributes: str, elements: str = "") -> bytes:
    """A packet of one description. The attributes declare the namespaces too."""
    description = f'<rdf:Description rdf:about="" {attributes}>{elements}</rdf:Description>'
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}">{description}</rdf:RDF></x:xmpmeta>'.encode()
    )


def properties(packet: bytes | None, namespace: str) -> dict[str, str]:
    """The text of each property in this namespace. A damaged packet has none."""
    try:
        if not packet or namespace not in (text := _text(packet)):  # spares parsing
            return {}
        found = _properties(minidom.parseString(text))
        return {str(each.localName): _value(each).strip() for each in found if each.namespaceURI == namespace}
    except _DAMAGE:
        return {}


def without_pictures(packet: bytes, namespaces: re.Pattern[str] | None = ATTACHMENTS) -> bytes | None:
    """The packet in UTF-8, less encoded data, orientation and these namespaces.

    None if it is not XML, and so cannot be vouched for.
    """
    try:
        document = minidom.parseString(_text(packet))
        _prune(document, namespaces)
        return _serialised(document)
    except _DAMAGE:
        return None


def merged(first: bytes | None, second: bytes) -> bytes:
    """One packet with the properties of two sound ones."""
    document = minidom.parseString(first or second)
    roots = document.getElementsByTagNameNS(_RDF, "RDF")
    if not first or not roots:
        return second
    for description in _descriptions(minidom.parseString(second)):
        moved = document.importNode(description, deep=True)
        parent = description.parentNode
        while isinstance(parent, minidom.Element):
            for name, value in parent.attributes.items():
                if name.startswith("xmlns") and not moved.hasAttribute(name):
                    moved.setAttribute(name, value)
            parent = parent.parentNode
        roots[0].appendChild(moved)
    return _serialised(document)


def divided(packet: bytes, room: int) -> tuple[bytes, bytes]:
    """A sound packet as one with as many of its shortest properties as fit in `room` bytes, and one with the rest."""
    documents = minidom.parseString(packet), minidom.parseString(packet)
    pairs = sorted(zip(*map(_properties, documents), strict=True), key=lambda pair: -_length(pair[0]))
    excess = len(packet) - room
    for standard, extended in pairs:
        _remove(standard if excess > 0 else extended)
        excess -= _length(standard)
    return _serialised(documents[0]), documents[1].getElementsByTagName("*")[0].toxml().encode()


def _text(packet: bytes) -> str:
    """XMP may be in UTF-8, 16 or 32, with no byte order mark. So may JSON, and both begin in ASCII."""
    return packet.decode(json.detect_encoding(packet)).strip("\0 \r\n\t")


def _serialised(document: minidom.Document) -> bytes:
    return "".join(node.toxml() for node in document.childNodes).encode()


def _descriptions(document: minidom.Document) -> list[minidom.Element]:
    return [element for root in document.getElementsByTagNameNS(_RDF, "RDF") for element in _elements(root)]


def _properties(document: minidom.Document) -> Iterator[Property]:
    for description in _descriptions(document):
        yield from (
            each for each in description.attributes.values() if each.namespaceURI not in (_RDF, XMLNS_NAMESPACE)
        )
        yield from _elements(description)


def _elements(parent: minidom.Document | minidom.Element) -> list[minidom.Element]:
    return [node for node in parent.childNodes if isinstance(node, minidom.Element)]


def _value(node: Property) -> str:
    return "".join(child.data for child in node.childNodes if isinstance(child, minidom.Text))


def _length(node: Property) -> int:
    return len((node.name + node.value if isinstance(node, minidom.Attr) else node.toxml()).encode())


def _remove(node: Property) -> None:
    if isinstance(node, minidom.Element) and node.parentNode:
        node.parentNode.removeChild(node)
    elif isinstance(node, minidom.Attr) and node.ownerElement:
        node.ownerElement.removeAttribute(node.name)


def _prune(parent: minidom.Document | minidom.Element, namespaces: re.Pattern[str] | None) -> None:
    for element in _elements(parent):
        if _is_unwanted(element, namespaces):
            _remove(element)
            continue
        for attribute in list(element.attributes.values()):
            if _is_unwanted(attribute, namespaces):
                _remove(attribute)
        _prune(element, namespaces)


def _is_unwanted(node: Property, namespaces: re.Pattern[str] | None) -> bool:
    value = _value(node)
    # A declaration goes with its namespace, because some readers take it alone as the sign of a gain map.
    namespace = value if node.namespaceURI == XMLNS_NAMESPACE else node.namespaceURI or ""
    is_encoded = _ENCODED_DATA.search(value) and re.search(r"\d", value)
    return bool(
        (namespaces and namespaces.search(namespace)) or _STALE_PROPERTIES.fullmatch(node.localName or "") or is_encoded
    )
