"""Finds, outlines and follows things in pictures, with pretrained networks on ONNX Runtime."""

from viewfill.recognition.checkpoints import DOWNLOAD_MEGABYTES, ModelsUnavailable
from viewfill.recognition.detector import Detection, ThingKind
from viewfill.recognition.models import Models, fetch_models, load_models
from viewfill.recognition.segmenter import Embedding, Outline
from viewfill.recognition.selector import NothingThere, Selector
from viewfill.recognition.things import Thing
from viewfill.recognition.tracker import Memory

__all__ = [
    "DOWNLOAD_MEGABYTES",
    "Detection",
    "Embedding",
    "Memory",
    "Models",
    "ModelsUnavailable",
    "NothingThere",
    "Outline",
    "Selector",
    "Thing",
    "ThingKind",
    "fetch_models",
    "load_models",
]
