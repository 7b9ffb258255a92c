import cv2
import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from viewfill.evaluation.cases import Job
from viewfill.evaluation.homography import fill_by_homography
from viewfill.evaluation.metrics import detail, foreign, lines, psnr, ssim, wrong

HOLE = np.zeros((256, 256), bool)
HOLE[60:200, 60:200] = True
ROWS = np.arange(256)[:, None, None]
NOISE = cv2.blur(np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8), (3, 3))


def post(shift):
    """A bright post on a dark wall, with each of its rows moved by `shift`."""
    across = np.arange(256)[:, None] - shift + np.zeros((256, 1, 3))
    return np.where(np.abs(across - 128) < 20, 200, 60).astype(np.uint8)


def test_psnr_and_ssim_are_scikit_images():
    result = cv2.blur(NOISE, (3, 3))
    assert psnr(result, NOISE) == pytest.approx(peak_signal_noise_ratio(NOISE, result), abs=1e-4)
    assert ssim(result, NOISE) == pytest.approx(structural_similarity(result, NOISE, channel_axis=2), abs=1e-6)


def test_a_line_may_shift_or_tilt_but_not_bend_break_or_blur():
    assert all(lines(post(shift), post(0), HOLE) > 90 for shift in (0, 3, ROWS / 60 - 2))
    spoilt = post(4 * np.sin(ROWS / 12)), post(3 * np.sign(ROWS % 128 - 64)), cv2.blur(post(0), (9, 9))
    assert all(lines(result, post(0), HOLE) < 70 for result in spoilt)
    assert lines(NOISE, np.zeros_like(NOISE), HOLE) is None


def test_a_shifted_background_is_wrong_but_only_a_stranger_is_foreign():
    assert wrong(post(0), post(0), HOLE) == foreign(post(3), post(0), HOLE) == 0 < wrong(post(3), post(0), HOLE)
    stranger = post(0)
    stranger[60:200, 60:88] = 200, 0, 0
    assert foreign(stranger, post(0), HOLE) == pytest.approx(20, abs=2)
    assert wrong(stranger, post(0), HOLE) == pytest.approx(20, abs=2)


def test_blur_lowers_detail():
    assert detail(cv2.blur(NOISE, (3, 3)), NOISE, HOLE) < 0.5 and detail(NOISE, NOISE, HOLE) == 1


@pytest.mark.parametrize("hole", [HOLE, np.roll(HOLE, 56, 1)])
def test_the_baseline_recovers_a_plane_under_other_light(hole):
    wall = cv2.resize(NOISE[:80, :80], (320, 320), interpolation=cv2.INTER_CUBIC)
    truth = wall[30:286, 30:286].copy()
    job = Job("", truth * ~hole[..., None], hole, [cv2.rotate(wall, cv2.ROTATE_90_CLOCKWISE) + np.uint8(12)])
    result = fill_by_homography(job)
    assert np.array_equal(result[~hole], truth[~hole]) and np.median(cv2.absdiff(result, truth)[hole]) < 5


def test_the_baseline_diffuses_when_nothing_matches():
    plain = np.full_like(NOISE, 90)
    assert cv2.absdiff(fill_by_homography(Job("", plain * ~HOLE[..., None], HOLE, [plain])), plain).mean() < 2
