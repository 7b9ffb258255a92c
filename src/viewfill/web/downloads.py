"""A result as an HTTP response."""

import re
import string
from urllib.parse import quote

from fastapi import Response

from viewfill.errors import InputError
from viewfill.images import Format, format_of
from viewfill.images.formats import PNG
from viewfill.options import Options
from viewfill.result import Result
from viewfill.web.forms import Delivery

_ENDINGS = {"picture": "filled", "mask": "mask", "layer": "layer", "layers": "layers", "report": "report"}
_READABLE = " " + string.punctuation.replace("%", "")
_LONGEST_HEADER = 1000  # characters, before they are percent-encoded


def check_delivery(delivery: Delivery) -> None:
    """Refuse before the work what would be refused after it."""
    Options.from_keywords({"quality": delivery.quality})
    kind = _asked_format(delivery)
    if delivery.output == "layers" and kind:
        raise InputError("format: layers are always a Photoshop file. Leave it out.")
    if delivery.output == "layer" and kind and not kind.alpha:
        raise InputError(f"format: a layer needs transparency, which {kind.name} lacks. Use png or tif.")


def download(result: Result, delivery: Delivery, photo_name: str, filled: bool = True) -> Response:
    """The file that was asked for, with the result's account of itself in headers."""
    own_format = result.photo.metadata.format if delivery.output == "picture" else None
    kind = _asked_format(delivery) or own_format or PNG
    suffix, media_type, warnings = kind.suffixes[0], kind.media_type, result.remarks()
    match delivery.output:
        case "picture":
            content = result.encode(suffix, delivery.quality, delivery.strip_metadata)
            warnings += result.losses(suffix, delivery.strip_metadata)
        case "mask":
            content = result.encode_mask(suffix)
        case "layer":
            content = result.encode_layer(suffix)
        case "layers":
            suffix, media_type, content = ".psd", "image/vnd.adobe.photoshop", result.encode_layers()
        case "report":
            suffix, media_type, content = ".json", "application/json", result.encode_report("json")
    stem = re.sub(r'[/\\:*?"<>|]', "_", photo_name.rpartition(".")[0] or photo_name)
    ending = "copy" if delivery.output == "picture" and not filled else _ENDINGS[delivery.output]
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(f'{stem}-{ending}{suffix}')}",
        "X-Viewfill-Summary": _as_header(result.summary()),
        "X-Viewfill-Warnings": _as_header(" ".join(warnings)),
    }
    return Response(content, headers={name: text for name, text in headers.items() if text}, media_type=media_type)


def _asked_format(delivery: Delivery) -> Format | None:
    try:
        return format_of(delivery.format) if delivery.format else None
    except InputError as error:
        raise InputError(f"format: {error}") from None


def _as_header(text: str) -> str:
    return quote(text[:_LONGEST_HEADER].strip(), _READABLE)
