"""What a texture takes from a sample with transparency."""

import cv2
import numpy as np
from skimage import data

import viewfill


def grown(alpha):
    return viewfill.texture(np.dstack([data.gravel()[:96, :96], alpha]), (160, 160)).image[..., 1]


def test_the_soft_edge_of_a_cut_out_is_not_part_of_the_texture():
    alpha = cv2.blur(cv2.circle(np.full((96, 96), 255, np.uint8), (40, 50), 14, 0, -1), (9, 9))
    assert grown(alpha).min() > 245


def test_a_translucent_sample_stays_translucent():
    alpha = data.grass()[:96, :96] // 3 + 150
    assert abs(grown(alpha).mean() - alpha.mean()) < 5
