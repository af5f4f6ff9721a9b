import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rastrum.imaging.frames import Curl, Frame, bounds, corners


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(-180, 180), st.floats(0.3, 2), st.integers(20, 160), st.integers(20, 100))
def test_a_spot_lands_where_the_frame_says(angle, scale, x, y):
    page = np.zeros((120, 180), np.uint8)
    page[y - 6 : y + 6, x - 6 : x + 6] = 255
    frame = Frame((180, 120), angle, scale)
    level = frame.level(page, paper=0)
    centre = [np.average(axis + 0.5, weights=level) for axis in np.indices(level.shape)[::-1]]
    assert np.allclose(centre, frame.to_level((x, y)), atol=0.2)
    assert np.allclose(frame.to_page(frame.to_level((x, y))), (x, y))
    assert np.allclose(bounds(frame.to_level(corners((0, 0, 180, 120)))), (0, 0, *frame.size), atol=0.5)


def test_the_angle_is_clockwise():
    page = np.arange(12, dtype=np.uint8).reshape(3, 4)
    assert np.array_equal(Frame((3, 4), 90, 1).level(np.rot90(page, -1).copy()), page)


def test_perspective_and_curl_lead_back_to_the_page_also_when_half_turned():
    page = np.zeros((120, 180), np.uint8)
    page[34:46, 124:136] = 255
    curl = Curl((-90, 0, 90), (4, -3, 6), (0.95, 1, 1.1))
    frame = Frame((180, 120), 10, 1.2, (), (1, 0.1, 0, 0, 1, 0, 0.0005, 0.001, 1), curl)
    level = frame.level(page, paper=0)
    centre = [np.average(axis + 0.5, weights=level) for axis in np.indices(level.shape)[::-1]]
    assert np.allclose(frame.to_page(centre), (130, 40), atol=0.2)
    assert np.allclose(frame.half_turned().to_level((130, 40)), frame.size - frame.to_level((130, 40)))
