"""Jobs from a folder of photos, matched by name with their masks and references."""

import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from viewfill.batch.job import Job, is_folder
from viewfill.batch.scratch import Multimap, Spool
from viewfill.errors import InputError
from viewfill.images import FORMATS, READABLE_SUFFIXES, load_picture
from viewfill.options import MAX_REFERENCES
from viewfill.runtime.outputs import same_file

_log = logging.getLogger("viewfill")

PICTURES = frozenset(READABLE_SUFFIXES)
_WRITABLE = frozenset(suffix for kind in FORMATS for suffix in kind.suffixes)
_RAW = PICTURES - _WRITABLE
PICTURES_AND_CLIPS = PICTURES | {".mp4", ".mov", ".m4v"}

# Hidden files, and what macOS, Synology and Windows leave behind. These hold thumbnails under pictures' names.
_LITTER = ".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"


class Folders:
    """The photos below one folder, each with its mask and references. Any of the folders may lie inside another.

    Args:
        photos: The folder to mirror.
        output: The batch's output folder, whose pictures are never inputs.
        masks: One mask for all photos, or a folder with one for each, by stem.
        references: A folder that holds each photo's references in <stem>/, or pictures to pick from, or both.
    """

    def __init__(self, photos: Path, output: Path, masks: Path | None = None, references: Path | None = None) -> None:
        photos, output = Path(photos), Path(output)
        masks, references = masks and Path(masks), references and Path(references)
        self._root, self._mask_root, self._reference_root = photos, masks, references
        self._roles = [path for path in (photos, output, masks, references) if path]
        self._check(output)
        self._photos: Spool[Path] = Spool()  # relative to their root
        self._folders_by_stem = Multimap()
        self._masks = Multimap()  # by path from their root, with no suffix
        self._references = Multimap()  # by their folder's path from their root
        self._one_mask = masks if masks and not masks.is_dir() else None
        if self._one_mask:
            load_picture(self._one_mask)  # one refusal now, not a failure for each photo
        self._find_photos()
        if masks and not self._one_mask:
            for mask in self._files(masks, PICTURES):
                self._masks.add(folded(mask.with_suffix("")), str(masks / mask))
        if references:
            for reference in self._files(references, PICTURES_AND_CLIPS):
                for folder in reference.parents[:-1]:
                    self._references.add(folded(folder), str(references / reference))

    def jobs(self, command: str = "fill", **options: Any) -> Iterator[Job]:
        """A `fill` or a `clean` for each photo, with these options."""
        for photo in self._photos:
            try:
                mask, references, problem = self._mask_of(photo), self._named_for(photo, self._references), None
            except InputError as error:
                mask, references, problem = None, [], str(error)
            pick = bool(self._reference_root and not references)
            yield Job(self._root / photo, result_name(photo), mask, references, command, options, pick, problem)

    def bursts(self, **options: Any) -> Iterator[Job]:
        """A `clean` for each folder that holds pictures: of its first, with its others and its clips as references."""
        files = Multimap()
        for file in self._files(self._root, PICTURES_AND_CLIPS):
            files.add(str(file.parent), str(file))
        done = Multimap()
        for folder in (str(photo.parent) for photo in self._photos):
            if folder not in done:
                done.add(folder)
                yield self._burst([Path(file) for file in files.get(folder)], options)

    def library(self) -> Iterator[Path]:
        """The pictures to pick from: those among the references that are in no photo's own folder."""
        if not self._reference_root:
            return
        owned = Multimap()
        for photo in self._photos:
            for name in _names_for(photo):
                owned.add(folded(name))
        for picture in self._files(self._reference_root, PICTURES):
            if not any(folded(folder) in owned for folder in picture.parents[:-1]):
                yield self._reference_root / picture

    def _burst(self, files: list[Path], options: dict[str, Any]) -> Job:
        # A camera may save one shot in two formats, and the twin would show every passer-by standing still.
        shots = list({folded(file.stem): file for file in files if is_one_of(file, PICTURES)}.values())
        photo, *others = shots + [file for file in files if not is_one_of(file, PICTURES)]
        references = [self._root / file for file in others[:: -(-len(others) // MAX_REFERENCES) or 1]]
        try:
            return Job(self._root / photo, result_name(photo), self._mask_of(photo), references, "clean", options)
        except InputError as error:
            return Job(self._root / photo, result_name(photo), command="clean", options=options, problem=str(error))

    def _check(self, output: Path) -> None:
        if self._mask_root and same_file(self._mask_root, self._root):
            raise InputError(f"{self._root}: masks cannot be told from photos in one folder. Give each its own.")
        if sum(same_file(output, folder) for folder in self._roles) > 1:
            raise InputError(f"{output}: the results would replace the inputs in this folder. Choose another with -o.")

    def _find_photos(self) -> None:
        strays: Counter[str] = Counter()
        for file in self._files(self._root):
            if is_one_of(file, PICTURES):
                self._photos.append(file)
                self._folders_by_stem.add(folded(file.stem), str(file.parent))
            else:
                strays[file.suffix.lower() or "with no suffix"] += 1
        if strays:
            kinds = ", ".join(f"{count} {suffix}" for suffix, count in strays.most_common(5))
            _log.info("Skipped files that are not pictures in a format that viewfill reads: %s.", kinds)
        if not self._photos:
            raise InputError(f"{self._root}: it holds no JPEG, PNG, TIFF, WebP, AVIF, HEIC or RAW. Check the path.")

    def _files(self, root: Path, suffixes: frozenset[str] | None = None) -> Iterator[Path]:
        """What is below `root`, relative to it, without what has another role in the batch."""
        files = walk(root, without=self._roles)
        return (file.relative_to(root) for file in files if suffixes is None or is_one_of(file, suffixes))

    def _mask_of(self, photo: Path) -> Path | None:
        if self._one_mask or not self._mask_root:
            return self._one_mask
        masks = self._named_for(photo, self._masks)
        masks = [mask for mask in masks if mask.stem == photo.stem] or masks  # letter case decides a tie
        if not masks:
            wanted = self._mask_root / photo.with_suffix(".png")
            raise InputError(f"{self._root / photo}: it has no mask. Add {wanted}, or one in another picture format.")
        if len(masks) > 1:
            raise InputError(f"{self._root / photo}: both {masks[0]} and {masks[1]} could be its mask. Remove one.")
        return masks[0]

    def _named_for(self, photo: Path, files: Multimap) -> list[Path]:
        """The files under the first of the photo's names that has any."""
        for name in _names_for(photo):
            if found := files.get(folded(name)):
                if name.parent != photo.parent and len(self._folders_by_stem.get(folded(photo.stem), most=2)) > 1:
                    raise InputError(
                        f"{self._root / photo}: photos in several folders have this name, so {found[0]} may be "
                        f"another's. Put this one's under {photo.parent}/, as the photo is."
                    )
                return [Path(file) for file in found]
        return []


def _names_for(photo: Path) -> list[Path]:
    """What a mask (less its suffix) or a folder of references may be called: mirrored first, then at the top."""
    return [photo, photo.with_suffix(""), Path(photo.stem)]


def walk(folder: Path, without: Collection[Path] = ()) -> Iterator[Path]:
    """Every file below `folder`, in order and through links, but for litter and the files or folders `without`.

    A RAW file beside the camera's own picture of the same shot is passed over.
    """
    return _walk(folder, os.path.realpath(folder), {os.path.realpath(path) for path in without})


def result_name(photo: Path) -> Path:
    """The photo's own name, unless its format cannot be written."""
    return photo if is_one_of(photo, _WRITABLE) else photo.with_suffix(".tif" if is_one_of(photo, _RAW) else ".png")


def is_one_of(path: Path, suffixes: Collection[str]) -> bool:
    return path.suffix.lower() in suffixes


def folded(name: str | Path) -> str:
    """The same for names that differ only in letter case, or in how macOS and others store an accent."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _walk(folder: Path, real_folder: str, without: set[str]) -> Iterator[Path]:
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208 (a Path for each of 100,000 files takes much more memory)
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}). Check the path.") from None
    without = without | {real_folder}  # so that a link back up is not followed
    raw = {folded(path.stem) for path in map(Path, names) if is_one_of(path, _RAW)}
    twins = {stem for path in map(Path, names) if is_one_of(path, _WRITABLE) and (stem := folded(path.stem)) in raw}
    for name in names:
        path = folder / name
        real_path = os.path.realpath(path)
        if name.startswith(_LITTER) or real_path in without or (is_one_of(path, _RAW) and folded(path.stem) in twins):
            continue
        if is_folder(path):
            yield from _walk(path, real_path, without)
        else:
            yield path
