"""The steps before the jobs, when some have no references: index the library, then pick from it for each photo.

Workers do both. The index is a cache, kept for as long as the library stays the same.
"""

import functools
import hashlib
import io
import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from viewfill.batch.destination import Destination
from viewfill.batch.job import Job, digest, seen_from, stamp
from viewfill.batch.pool import Pool, stream
from viewfill.batch.processes import Failure
from viewfill.batch.reporting import tracked
from viewfill.batch.scratch import Spool
from viewfill.errors import OutputError
from viewfill.images import load_picture
from viewfill.options import Progress
from viewfill.runtime.outputs import write_file

_log = logging.getLogger("viewfill")
_CACHE = "library-1"  # count up when signatures or the index change


def with_picked_references(
    jobs: Spool[Job], library: Spool[Path], destination: Destination, pool: Pool, progress: Progress | None
) -> Spool[Job]:
    """The same jobs, with references for those that asked. Those that had to wait for theirs come last."""
    if not library or not any(map(_wants_references, jobs)):
        return jobs
    folder, ledger = destination.folder, destination.ledger
    index = _index_of(_signed(library, destination, pool, progress), destination, pool)

    def with_references(job: Job, names: list[str]) -> Job:
        return replace(job, references=[Path(os.path.normpath(folder / name)) for name in names])

    ready: Spool[Job] = Spool()
    waiting: Spool[tuple[Job, str]] = Spool()
    for job in jobs:
        if not _wants_references(job):
            ready.append(job)
            continue
        question = digest(index.name + job.fingerprint(folder))
        names = ledger.picks(seen_from(folder, job.photo), question)
        if names is None:
            waiting.append((job, question))
        else:
            ready.append(with_references(job, names))
    answers = stream(pool, functools.partial(_choose, index, folder), waiting)
    for (job, question), answer in tracked(answers, len(waiting), "picking references for", progress):
        if isinstance(answer, Failure):
            ready.append(replace(job, problem=answer.reason))
        else:
            ledger.enter_picks(seen_from(folder, job.photo), question, answer)
            ready.append(with_references(job, answer))
    return ready


def _wants_references(job: Job) -> bool:
    return job.pick_references and not job.problem


def _signed(
    library: Spool[Path], destination: Destination, pool: Pool, progress: Progress | None
) -> Iterator[tuple[str, str]]:
    """Each readable picture's name, and that of its signature's file, which is made if the picture is new."""
    cache = destination.state / _CACHE / "signatures"
    cache.mkdir(parents=True, exist_ok=True)
    files = Spool(
        (picture, cache / digest(f"{seen_from(destination.folder, picture)} {stamp(picture)}")) for picture in library
    )
    missing = Spool(pair for pair in files if not pair[1].exists())
    for _, answer in tracked(stream(pool, _sign, missing), len(missing), "indexing", progress):
        if isinstance(answer, Failure):
            _log.warning("Not used as a reference: %s", answer.reason)
    return ((seen_from(destination.folder, picture), file.name) for picture, file in files if file.exists())


def _index_of(pictures: Iterable[tuple[str, str]], destination: Destination, pool: Pool) -> Path:
    """The folder of the index of exactly these pictures."""
    cache, contents, state = destination.state / _CACHE, destination.drafts / "library.jsonl", hashlib.sha256()
    with contents.open("wb") as file:
        for picture in pictures:
            line = json.dumps(picture).encode() + b"\n"
            file.write(line)
            state.update(line)
    index = cache / f"index-{state.hexdigest()[:32]}"
    if not index.exists():
        for outdated in cache.glob("index-*"):
            shutil.rmtree(outdated.rename(destination.drafts / outdated.name))  # never half an index under its name
        ((_, draft),) = stream(pool, functools.partial(_build, cache / "signatures"), [contents])
        if isinstance(draft, Failure):
            raise OutputError(f"{cache}: the references were not indexed. {draft.reason}")
        draft.rename(index)
    return index


# The rest runs on workers. They alone import the alignment code, which is slow to load.


def _sign(task: tuple[Path, Path]) -> None:
    from viewfill.batch.library import signature_of

    picture, file = task
    content = io.BytesIO()
    np.save(content, signature_of(load_picture(picture)))
    write_file(file, content.getvalue())


def _build(signatures: Path, contents: Path) -> Path:
    from viewfill.batch.library import Index

    pictures = [json.loads(line) for line in contents.read_bytes().splitlines()]
    draft = contents.with_name(os.urandom(16).hex())
    draft.mkdir()
    Index.build(draft, [name for name, _ in pictures], [signatures / file for _, file in pictures])
    return draft


def _choose(index: Path, folder: Path, task: tuple[Job, str]) -> list[str]:
    from viewfill.batch.library import choose_references

    return choose_references(index, folder, task[0])
