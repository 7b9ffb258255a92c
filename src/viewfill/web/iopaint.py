"""IOPaint's request, so that its clients can use this server."""

import base64
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from viewfill import api
from viewfill.images import load_picture
from viewfill.options import Progress
from viewfill.result import Result


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text.partition(",")[2] if text.startswith("data:") else text)
    except ValueError:
        raise ValueError("give the file's bytes as base64, or as a data URL") from None


Base64File = Annotated[str, AfterValidator(_decoded)]


class InpaintRequest(BaseModel):
    """IOPaint's other fields are accepted and ignored."""

    image: Base64File = Field(description="The picture's file, as base64 or a data URL.")
    mask: Base64File = Field(description="The mask's file, likewise. Bright is the hole.")


def inpaint(request: InpaintRequest, progress: Progress) -> Result:
    # IOPaint never questions a mask, however much it covers, so say which part is the hole.
    image, mask = load_picture(request.image, "image"), load_picture(request.mask, "mask")
    return api.fill(image, mask, hole="white", progress=progress)
