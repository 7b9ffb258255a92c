"""The published weights: where they lie, and whether a file is the one that the graphs expect."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants

from viewfill.errors import InputError

FILE = "model.safetensors"


class ModelsUnavailable(InputError):
    """The recognition models cannot be had. The message gives the cause and the remedy."""


class Checkpoint(NamedTuple):
    repository: str
    revision: str
    size: int
    sha256: str

    def path(self, folder: Path | None) -> Path:
        """In the user's folder, or else in the hub's cache, which other programs share."""
        if folder:
            return folder / self.repository.split("/")[1] / FILE
        repository = "models--" + self.repository.replace("/", "--")
        return Path(constants.HF_HUB_CACHE, repository, "snapshots", self.revision, FILE)

    def is_at(self, path: Path) -> bool:
        """By its checksum, which is computed once for each version of a file."""
        try:
            status = path.stat()
            version = f"{self.sha256} {status.st_size} {status.st_mtime_ns} {path.resolve()!a}"
            receipt = own_cache() / "checked" / hashlib.sha256(version.encode()).hexdigest()[:32]
            if status.st_size != self.size:
                return False
            if os.access(receipt, os.F_OK):
                return True
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != self.sha256:
                    return False
        except OSError:
            return False
        with contextlib.suppress(OSError):
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
        return True


DETR = Checkpoint(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    166_587_896,
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
)
SAM = Checkpoint(
    "facebook/sam2.1-hiera-tiny",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    155_908_064,
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
)
CHECKPOINTS = DETR, SAM
DOWNLOAD_MEGABYTES = round(sum(each.size for each in CHECKPOINTS) / 1e6)


def own_cache() -> Path:
    """What is derived from the checkpoints, and can be deleted at any time."""
    return Path(constants.HF_ASSETS_CACHE, "viewfill")
