"""IOPaint's request, so that its clients can use this server."""

import base64
import io
from typing import Annotated

from PIL import Image
from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema

from viewfill import api
from viewfill.errors import InputError
from viewfill.images import Picture, load_picture
from viewfill.options import Progress
from viewfill.result import Result

_READ_BY_PILLOW = {b"BM": "BMP", b"GI": "GIF"}  # IOPaint takes these too, known here by their first bytes


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text.partition(",")[2] if text.startswith("data:") else text)
    except (ValueError, AttributeError):  # the second, of a value that is no text
        raise ValueError("give the file's bytes as base64, or as a data URL") from None


Base64File = Annotated[bytes, BeforeValidator(_decoded), WithJsonSchema({"type": "string"})]


class InpaintRequest(BaseModel):
    """IOPaint's other fields are accepted and ignored."""

    image: Base64File = Field(description="The picture's file, as base64 or a data URL.")
    mask: Base64File = Field(description="The mask's file, likewise. Bright is the hole.")


def inpaint(request: InpaintRequest, progress: Progress) -> Result:
    # IOPaint neither questions a mask, however much it covers, nor widens it.
    image, mask = _picture(request.image, "image"), _picture(request.mask, "mask")
    return api.fill(image, mask, hole="white", grow=0, progress=progress)


def _picture(content: bytes, name: str) -> Picture:
    kind = _READ_BY_PILLOW.get(content[:2])
    if kind is None:
        return load_picture(content, name)
    try:
        opened = Image.open(io.BytesIO(content), formats=[kind])
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{name}: this {kind} file is damaged or too large. Send it as a PNG.") from error
    return load_picture(opened, name)
