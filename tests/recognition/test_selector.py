import types
from importlib import resources

import cv2
import numpy as np
import pytest
from skimage import data

from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import dilate
from viewfill.recognition import Detection, NothingThere, Outline, Selector, edges, search
from viewfill.recognition.things import carrier
from viewfill.recognition.views import fullest

DEMO = resources.files("viewfill") / "demo_pair"


@pytest.fixture(scope="module")
def demo(models):
    return Selector(cv2.imread(str(DEMO / "photo.jpg"), cv2.IMREAD_COLOR_RGB), models)


@pytest.mark.parametrize("point", [(392, 262), (420, 240), (340, 262)], ids=["stripe", "field", "rim"])
def test_a_click_on_the_sign_takes_its_pole_and_not_the_motorcycle_behind(demo, point):
    sign = cv2.imread(str(DEMO / "mask.png"), cv2.IMREAD_GRAYSCALE) > 127
    taken = demo.at(point).seen_in(Box(0, 0, *sign.shape[::-1]))
    assert dilate(taken, 2)[sign].mean() > 0.99
    assert taken.sum() < 1.2 * sign.sum()


@pytest.mark.parametrize("point", [(200, 190), (660, 400)], ids=["seat", "tyre"])
def test_a_click_on_a_part_takes_the_whole(demo, point):
    thing = demo.at(point, exact=False)
    assert (thing.label, thing.kind) == ("motorcycle", "vehicle")
    assert all(thing.holds(part) for part in [(200, 190), (660, 400), (535, 160), (140, 300)])


@pytest.mark.parametrize(("point", "cause"), [((100, 450), "background"), ((-1, 5), "outside"), ((5, 500), "outside")])
def test_a_click_on_nothing(demo, point, cause):
    with pytest.raises(NothingThere, match=cause):
        demo.at(point)


def test_hovering_needs_no_more_detection_or_embedding(demo, models, monkeypatch):
    demo.prepare()
    demo.detections(closer=True)
    monkeypatch.setattr(models, "detect", None)
    monkeypatch.setattr(models, "embed", None)
    assert demo.at((640, 230), exact=False).label is None  # a cardboard box


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 700)])
def test_a_blank_picture_of_any_shape_holds_nothing(models, size):
    assert Selector(np.full((*size[::-1], 3), 128, np.uint8), models, area=160 * 160).things() == []


def test_an_animal_is_found_only_when_animals_are_asked_for(models):
    selector = Selector(data.chelsea(), models)
    assert [thing.label for thing in selector.things(["animal"])] == ["cat"]
    assert selector.things(["person", "vehicle"]) == []


def drawn(*boxes):
    picture = np.full((300, 400, 3), 200, np.uint8)
    for box, colour in zip(boxes, [(200, 30, 30), (30, 30, 160), (20, 130, 20), (0, 0, 0)], strict=False):
        picture[box.slices] = colour
    return picture


def test_each_of_a_group_is_apart_and_a_bag_goes_with_its_bearer(models):
    first, second, bag, far_bag = (
        Box(60, 60, 120, 260),
        Box(120, 70, 175, 260),
        Box(30, 160, 62, 210),
        Box(300, 200, 340, 250),
    )
    found = [Detection(box, "person", 0.99, "person") for box in (first, second)]
    found += [Detection(box, "handbag", 0.9, "carried") for box in (bag, far_bag)]
    selector = Selector(
        drawn(first, second, bag, far_bag), types.SimpleNamespace(detect=lambda *_: found, embed=models.embed)
    )
    bearer, friend = selector.things()
    assert (bearer.carried, friend.carried) == (("handbag",), ())
    assert bearer.seen_in(first).mean() > 0.98 and bearer.seen_in(bag).mean() > 0.9
    assert bearer.seen_in(second).mean() < 0.1 and friend.seen_in(second).mean() > 0.98
    assert selector.at((45, 185), exact=False).seen_in(first).mean() > 0.98
    assert selector.at((320, 225), exact=False).label == "handbag"


@pytest.mark.parametrize(
    ("label", "kind", "box", "is_carried"),
    [
        ("bicycle", "vehicle", Box(60, 180, 200, 330), True),
        ("bicycle", "vehicle", Box(130, 150, 260, 280), False),  # parked behind
        ("umbrella", "carried", Box(70, 50, 190, 110), True),
        ("umbrella", "carried", Box(0, 20, 400, 110), False),  # a parasol
        ("handbag", "carried", Box(150, 200, 190, 260), True),
        ("handbag", "carried", Box(150, 260, 190, 300), False),  # on the ground
        ("dog", "animal", Box(140, 240, 200, 300), False),
    ],
)
def test_what_goes_with_a_person(label, kind, box, is_carried):
    person, item = Detection(Box(100, 100, 160, 300), "person", 1, "person"), Detection(box, label, 1, kind)
    assert (carrier(item, [person, item]) == person) == is_carried


def test_a_closer_look_finds_someone_too_small_for_the_whole_view(models):
    def detect(picture, area, floor):
        box = Box.around(picture[..., 1] < 100)
        is_visible = box.area * area / picture[..., 0].size > 400
        return [Detection(box, "person", 0.99, "person")] if is_visible else []

    picture, person = np.full((1600, 2400, 3), 200, np.uint8), Box(1900, 1200, 1930, 1280)
    picture[person.slices] = 30
    selector = Selector(picture, types.SimpleNamespace(detect=detect, embed=models.embed))
    assert selector.things() == []
    assert selector.at((1915, 1240), exact=False).label == "person"
    (found,) = selector.things(closer=True)
    assert found.seen_in(person).all() and found.area < 1.4 * person.area


def test_a_click_on_the_shirt_of_someone_overlooked_takes_all_of_them(models):
    shirt, trousers = Box(180, 90, 215, 135), Box(180, 135, 215, 190)
    picture = drawn(shirt, trousers)

    def detect(window, area, floor):
        is_close = window.shape != picture.shape
        return (
            [Detection(Box.around(window[..., 1] < 100), "person", 0.8, "person")] if is_close and floor < 0.8 else []
        )

    thing = Selector(picture, types.SimpleNamespace(detect=detect, embed=models.embed)).at((197, 110))
    assert thing.label == "person" and thing.seen_in(shirt | trousers).mean() > 0.98


def test_a_click_on_something_on_a_table_leaves_the_table(models):
    stain, table = Box(180, 130, 215, 160), Detection(Box(0, 20, 400, 300), "dining table", 0.99, "other")
    picture = drawn(table.box, stain)
    selector = Selector(picture, types.SimpleNamespace(detect=lambda *_: [table], embed=models.embed))
    thing = selector.at((197, 145), exact=False)
    assert thing.seen_in(stain).mean() > 0.95 and thing.area < 2 * stain.area


def test_an_outline_takes_a_parcel_from_another_reading_but_not_a_neighbour():
    body, parcel, neighbour, haze = Box(20, 5, 30, 55), Box(30, 30, 36, 38), Box(8, 5, 20, 55), Box(20, 55, 30, 58)

    def reading(box, quality):
        logits = np.full((64, 64), -9, np.float32)
        logits[body.slices] = logits[box.slices] = 9
        return Outline(logits, (64, 64), quality)

    taken = fullest(reading(body, 0.95), [reading(parcel, 0.9), reading(neighbour, 0.9), reading(haze, 0.5)])
    assert np.array_equal(taken.mask, reading(parcel, 1).mask)


def test_windows_cover_the_picture_and_add_no_part_of_a_known_thing():
    for size in (4000, 3000), (900, 1600), (9000, 400):
        seen = np.zeros(size[::-1], bool)
        for window in search.windows(size):
            seen[window.slices] = True
        assert seen.all()
    whole, torso, far_off = (
        Detection(box, "person", 1, "person") for box in [Box(0, 0, 100, 300), Box(5, 0, 95, 160), Box(2, 9, 14, 40)]
    )
    assert search.merged([whole], [torso, far_off]) == [whole, far_off]


def test_the_fringe_takes_hair_and_leaves_a_bird_beside_it():
    head, hair, bird = (np.zeros((600, 600), np.uint8) for _ in range(3))
    cv2.circle(head, (300, 300), 150, 1, -1)
    for angle in np.arange(0.5, 2.7, 0.1):
        cv2.line(hair, (300, 300), (round(300 + 172 * np.cos(angle)), round(300 - 172 * np.sin(angle))), 1)
    cv2.circle(bird, (300, 465), 4, 1, -1)
    sky = np.linspace(150, 230, 600)[:, None, None] + np.random.default_rng(0).normal(0, 3, (600, 600, 3))
    picture = np.where((head | hair | bird)[..., None], 60, sky).astype(np.uint8)
    taken = edges.with_fringe(head > 0, picture, width=25)
    assert taken[hair > 0].all() and not taken[bird > 0].any()
    assert taken.sum() < 1.01 * (head | hair).sum()
