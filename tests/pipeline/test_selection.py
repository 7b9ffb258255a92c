import cv2
import numpy as np
import pytest
from skimage import data

import viewfill
from viewfill.images import load_picture
from viewfill.imaging.filters import resize
from viewfill.options import Options
from viewfill.pipeline.holes import find_hole

MAN, SKY, GRASS = (90, 250), (400, 40), (460, 450)  # in `data.camera()`


def test_a_kind_is_removed_with_no_mask_and_no_reference():
    photo = resize(data.camera(), (256, 256))
    result = viewfill.fill(photo, kind="person", effort="fast")
    assert result.mask[125, 45] and result.mask[50, 105]  # coat and hair
    assert not result.mask[:25].any() and not result.mask[:, 215:].any()
    assert result.image[100:150, 20:70].mean() > photo[100:150, 20:70].mean() + 50


def test_a_click_adds_to_a_box_in_a_deep_grey_photo():
    hole = find_hole(load_picture(data.camera().astype(np.uint16) * 257), None, Options(click=MAN, box=(395, 35, 9, 9)))
    assert [hole[y, x] for x, y in (MAN, (210, 90), SKY, GRASS)] == [True, True, True, False]


def test_no_hair_is_left_at_12_megapixels():
    shape = np.zeros((3000, 4000), np.uint8)
    cv2.ellipse(shape, (2000, 1500), (450, 900), 0, 0, 360, 1, -1)
    for angle in np.arange(0.8, 2.4, 0.05):
        cv2.line(shape, (2000, 1500), (round(2000 + 472 * np.cos(angle)), round(1500 - 922 * np.sin(angle))), 1, 2)
    photo = np.uint8([(170, 200, 235), (70, 45, 30)])[shape]
    hole = find_hole(load_picture(photo), None, Options(click=(2000, 1500)))
    assert hole[shape > 0].all()
    assert hole.sum() < 1.05 * np.count_nonzero(shape)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"click": (200, 20)}, r"nothing to remove at click 200,20: there is only background there\. Click the middle"),
        ({"click": (256, 0)}, "click 256,0 lies outside the 256x256 pixels"),
        ({"kind": "animal"}, r"no animal was found\. Use --click"),
        ({"kind": "person", "recognise": False}, r"--kind needs recognition\. Leave out --no-recognise"),
        (
            {"click": (45, 125), "models": "no such folder"},
            r"(?s)is missing\. Run `viewfill models.*--click needs them",
        ),
    ],
)
def test_what_cannot_be_selected_gets_a_cause_and_a_remedy(options, message):
    with pytest.raises(viewfill.InputError, match=message):
        viewfill.fill(resize(data.camera(), (256, 256)), **options)
