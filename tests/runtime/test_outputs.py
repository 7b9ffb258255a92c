import errno
import os

import pytest

from viewfill import InputError, OutputError
from viewfill.runtime.outputs import check_output, free_name, write_file, write_files


@pytest.mark.parametrize(
    "failure, raised",
    [(OSError(errno.ENOSPC, "No space left on device"), OutputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_everything_as_it_was(tmp_path, monkeypatch, failure, raised):
    earlier = tmp_path / "earlier.png"
    earlier.write_bytes(b"earlier")
    outcomes = iter([None, failure])

    def sync(_descriptor):
        if outcome := next(outcomes):
            raise outcome

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(raised):
        write_files({earlier: b"new", tmp_path / "second.png": b"new"})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == {earlier: b"earlier"}


def test_replacing_keeps_the_link_and_the_mode(tmp_path):
    private, link = tmp_path / "private.png", tmp_path / "link.png"
    private.touch(0o600)
    link.symlink_to(private)
    write_file(link, b"new")
    assert link.is_symlink() and private.read_bytes() == b"new" and private.stat().st_mode & 0o777 == 0o600


def test_an_input_is_recognised_through_links(tmp_path):
    photo = tmp_path / "photo.png"
    photo.touch()
    (tmp_path / "soft.png").symlink_to(photo)
    (tmp_path / "hard.png").hardlink_to(photo)
    for name in "photo.png", "soft.png", "hard.png":
        with pytest.raises(InputError, match="--overwrite"):
            check_output(tmp_path / name, [photo])


@pytest.mark.parametrize("name", ["missing/out.png", "file/out.png", ".", "x" * 300 + ".png"])
def test_paths_that_cannot_be_written_are_refused(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError):
        check_output(tmp_path / name)


def test_free_names_count_up(tmp_path):
    for expected in "a.jpg", "a-2.jpg", "a-3.jpg":
        path = free_name(tmp_path / "a.jpg")
        assert path.name == expected
        path.touch()
