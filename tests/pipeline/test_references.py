import numpy as np
import pytest
from samples import HOLE, ODD_PROFILE, error, rectangle, scene, write

from viewfill import InputError
from viewfill.images import load_picture
from viewfill.options import Options
from viewfill.pipeline.references import avoided_in_photo, load_references


def test_references_come_in_the_photos_colour_space(tmp_path):
    photo = load_picture(write(tmp_path / "a.png", scene(), icc_profile=ODD_PROFILE))
    colour, grey = load_references(photo, [scene(), scene()[..., 0]], Options())
    assert error(colour.frames[0].colours, scene()[..., [1, 0, 2]]) < 1
    assert grey.frames[0].colours.shape == (48, 64, 3)


def test_the_photo_itself_is_skipped_under_any_name(tmp_path):
    a, b = write(tmp_path / "a.png", scene()), write(tmp_path / "b.png", scene())
    (tmp_path / "link.png").symlink_to(a)
    references = load_references(load_picture(a), [a, tmp_path / "link.png", b], Options())
    assert [(reference.name, reference.number) for reference in references] == [(str(b), 3)]


def test_an_earlier_result_is_skipped_aloud(tmp_path, caplog):
    names = "a.png", "a-filled.png", "a-filled-2.jpg", "a-filled-best.png", "b-filled.png"
    paths = [write(tmp_path / name, scene()) for name in names]
    assert [reference.number for reference in load_references(load_picture(paths[0]), paths, Options())] == [4, 5]
    assert "a-filled-2.jpg was not used" in caplog.text


def test_one_reference_needs_no_list(tmp_path):
    for lone in scene(), str(write(tmp_path / "b.png", scene())):
        assert len(load_references(load_picture(scene()), lone, Options())) == 1


def test_too_many_are_refused_before_any_is_opened():
    with pytest.raises(InputError, match="limit of 64"):
        load_references(load_picture(scene()), ["missing.jpg"] * 65, Options())


def test_masks_and_points_go_to_the_reference_that_they_name(tmp_path):
    photo, b = load_picture(scene()), write(tmp_path / "b.png", scene(32, 24))
    corner = rectangle(0, 0, 4, 4)
    (tmp_path / "points.csv").write_text('1, 2, 3, 4\n\n5 6 7 8.5\r\n;;;\n"9";8,25;7;6\n0\t1\t2\t3')
    options = Options(
        avoid=[corner, (tmp_path / "." / "b.png", corner)], prefer={2: HOLE}, points={str(b): tmp_path / "points.csv"}
    )
    first, second = load_references(photo, [b, scene()], options)
    np.testing.assert_array_equal(avoided_in_photo(photo, options), corner)
    np.testing.assert_array_equal(first.avoid, rectangle(0, 0, 2, 2, (32, 24)))
    np.testing.assert_array_equal(second.prefer, HOLE)
    assert first.points.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8.5], [9, 8.25, 7, 6], [0, 1, 2, 3]]
    assert first.prefer is second.avoid is second.points is None


@pytest.mark.parametrize(
    "options, words",
    [
        (Options(avoid={"other.jpg": HOLE}), "other.jpg is not among"),
        (Options(prefer=HOLE), "which reference"),
        (Options(points={1: [[1, 2, 3]]}), "four numbers"),
        (Options(points={1: [[1, 2, 3, 4]] * 3}), "4 matches or more"),
        (Options(points={1: b"1 2 3 4\n1,5 2 3 4"}), "line 2.*decimal commas"),
        (Options(points={1: "1 2 3 4".encode("utf-16")}), "not UTF-8"),
        (Options(points={1: "missing.csv"}), "missing.csv"),
    ],
)
def test_guides_that_cannot_be_used_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        load_references(load_picture(scene()), [scene(), scene()], options)
