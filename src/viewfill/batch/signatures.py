"""A picture's features, cut down to bits so that those of a large library can be stored and searched."""

import cv2
import numpy as np

from viewfill.align.features import Features, detect
from viewfill.images import Picture
from viewfill.imaging.arrays import Array

BITS = 256
SIDE = 320  # features are found at this size, whatever the picture's
# A signature is an array of these. Points are in a copy of the picture that fits within SIDE.
FEATURE = np.dtype([("point", np.float16, 2), ("code", np.uint8, BITS // 8)])

# RandomState, because its numbers are promised never to change, and codes are stored.
_PLANES = np.random.RandomState(0).standard_normal((128, BITS)).astype(np.float32)


def signature_of(picture: Picture) -> Array:
    """Each bit says on which side of a random plane a descriptor lies, so that alike features share most bits."""
    found = detect(cv2.cvtColor(picture.preview(picture.size_within(SIDE)), cv2.COLOR_RGB2GRAY))
    signature = np.empty(len(found.points), FEATURE)
    if len(signature):
        signature["point"] = found.points
        signature["code"] = np.packbits((found.descriptors - found.descriptors.mean(0)) @ _PLANES > 0, axis=1)
    return signature


def as_features(signature: Array) -> Features:
    """For matching: the bits as descriptors of unit length."""
    signs = np.unpackbits(signature["code"], axis=1).astype(np.float32) * 2 - 1
    return Features(signature["point"].astype(float), signs / np.float32(BITS**0.5))
