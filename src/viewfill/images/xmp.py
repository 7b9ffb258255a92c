"""XMP without the pictures that it may hold or point to."""

import re
from xml.dom import minidom
from xml.parsers.expat import ExpatError

# Namespaces that describe second images, depth maps, gain maps and clips, none of which is written back.
_ATTACHMENTS = re.compile(
    r"ns\.google\.com/photos/(1\.0/(image|depthmap|container|audio)|dd/)"
    r"|ns\.adobe\.com/(hdr-gain-map|xap/1\.0/g/img|xmp/note)"
    r"|ns\.apple\.com/(HDRGainMap|depthData|pixeldatainfo)"
)
# The pixels are written upright, so a recorded orientation would turn them twice.
_STALE_PROPERTIES = re.compile(r"Thumbnails|PageInfo|Orientation|MotionPhoto.*|MicroVideo.*")
_ENCODED_DATA = re.compile(r"([A-Za-z0-9+/]{60,76}\s*){3}")  # three lines of base64, wrapped or not


def without_pictures(packet: bytes) -> bytes | None:
    """The packet less thumbnails, attachments and orientation. None if it is not XML, and so cannot be vouched for."""
    try:
        document = minidom.parseString(packet.strip(b"\0 \r\n\t"))
        _prune(document)
        return "".join(node.toxml() for node in document.childNodes).encode()
    except (ExpatError, LookupError, ValueError, RecursionError):
        return None


def _prune(parent: minidom.Document | minidom.Element) -> None:
    for element in [node for node in parent.childNodes if isinstance(node, minidom.Element)]:
        if _is_unwanted(element, "".join(node.data for node in element.childNodes if isinstance(node, minidom.Text))):
            parent.removeChild(element)
            continue
        for attribute in list(element.attributes.values()):
            if _is_unwanted(attribute, attribute.value):
                element.removeAttributeNode(attribute)
        _prune(element)


def _is_unwanted(node: minidom.Attr | minidom.Element, value: str) -> bool:
    return bool(
        _ATTACHMENTS.search(node.namespaceURI or "")
        or _STALE_PROPERTIES.fullmatch(node.localName or "")
        or _ENCODED_DATA.search(value)
    )
