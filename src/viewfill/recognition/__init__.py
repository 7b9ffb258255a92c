"""Finds, outlines and follows things in pictures, with pretrained networks on ONNX Runtime."""

from viewfill.recognition.checkpoints import DOWNLOAD_MEGABYTES, ModelsUnavailable, fetch_models
from viewfill.recognition.detector import Detection, ThingKind
from viewfill.recognition.models import Models, load_models
from viewfill.recognition.segmenter import Embedding, Outline
from viewfill.recognition.tracker import Memory

__all__ = [
    "DOWNLOAD_MEGABYTES",
    "Detection",
    "Embedding",
    "Memory",
    "Models",
    "ModelsUnavailable",
    "Outline",
    "ThingKind",
    "fetch_models",
    "load_models",
]
