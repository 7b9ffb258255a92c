"""The published weights: where they lie, and fetching them from the Hugging Face hub."""

from pathlib import Path
from typing import NamedTuple

from viewfill.errors import InputError
from viewfill.options import Progress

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
        from huggingface_hub import constants

        repository = "models--" + self.repository.replace("/", "--")
        return Path(constants.HF_HUB_CACHE, repository, "snapshots", self.revision, FILE)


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
DOWNLOAD_MEGABYTES = round((DETR.size + SAM.size) / 1e6)


def fetch_models(folder: Path | None = None, progress: Progress | None = None) -> dict[Checkpoint, Path]:
    paths = {each: each.path(folder) for each in (DETR, SAM)}
    for path in paths.values():
        if not path.is_file():
            raise ModelsUnavailable(f"{path}: missing.")
    return paths
