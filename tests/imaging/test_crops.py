"""Systems from pages, and strips from systems."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rastrum.imaging.crops import cut, heading_box, heading_strip, rescale, shifted, staff_strip, system_crops


def paper(height, width):
    return np.full((height, width), 255, np.uint8)


def test_crops_span_the_page_and_hold_its_top_and_bottom():
    staves = [[(50, top, 950, top + 40)] for top in (200, 500, 800)]
    boxes = [(40, 180, 960, 260), (40, 420, 960, 560), (40, 780, 960, 860)]
    assert system_crops((1400, 1000), boxes, staves, 10) == [
        (0, 0, 1000, 300),
        (0, 415, 1000, 600),
        (0, 740, 1000, 1400),
    ]
    assert system_crops((1400, 1000), [], [], 10) == []


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(10, 200), st.integers(0, 150), st.integers(0, 150)), min_size=1, max_size=6
    )
)
def test_a_crop_holds_its_own_staves_and_no_others(systems):
    staves, boxes, bottom = [], [], 150
    for gap, above, below in systems:
        top, bottom = bottom + gap, bottom + gap + 40
        staves.append((0, top, 500, bottom))
        boxes.append((0, top - above, 500, bottom + below))
    crops = system_crops((bottom + 150, 500), boxes, [[staff] for staff in staves], 10)
    for crop, staff in zip(crops, staves, strict=True):
        assert crop[1] <= staff[1] < staff[3] <= crop[3]
    for (upper, upper_staff), (lower, lower_staff) in pairwise(zip(crops, staves, strict=True)):
        assert upper[3] < lower_staff[1]
        assert lower[1] > upper_staff[3]


def test_what_lies_outside_the_picture_is_white():
    black = np.zeros((4, 4), np.uint8)
    assert cut(black, (-1, 3, 1, 5)).tolist() == [[255, 0], [255, 255]]
    assert cut(black, (-5, -5, -3, -4)).tolist() == [[255, 255]]
    assert shifted((5, 30, 9, 40), (0, 20, 100, 90)) == (5, 10, 9, 20)


def test_a_strip_is_the_same_from_any_resolution():
    for space in (10, 16, 30):
        image = paper(12 * space, 100 * space)
        staff = (5 * space, 2 * space, 90 * space, 6 * space)
        for line in range(5):
            image[staff[1] + line * space - 1 : staff[1] + line * space + 1, staff[0] : staff[2]] = 0
        strip = staff_strip(image, staff, space, 8, 128)
        assert strip.shape == (128, 732)
        darkness = 255 - strip[:, 300].astype(int)
        assert darkness[[47, 48, 55, 56, 63, 64, 71, 72, 79, 80]].sum() == darkness.sum() > 0


def test_shrinking_keeps_thin_lines():
    image = paper(90, 90)
    image[40] = 0
    assert rescale(image, 1 / 3).shape == (30, 30)
    assert rescale(image, 1 / 3).min() == 170


def test_the_heading_is_found_and_fitted():
    image, staff = paper(500, 800), (50, 400, 750, 440)
    image[10, 10:13] = 0  # dust
    assert heading_box(image, staff, 10) is None
    image[100:130, 300:500] = 0
    box = heading_box(image, staff, 10)
    assert box == (0, 80, 800, 385)
    strip = heading_strip(image, box, 10, 8, 128)
    assert strip.shape == (128, 336)
    assert heading_strip(image, (0, 80, 800, 150), 10, 8, 128).shape == (128, 640)
    assert strip.min() == 0
