"""What reaches the recogniser from photographs, poor scans and unusual editions."""

import cv2
import numpy as np
import pytest

from benchmarks.captures import beside, faded, photographed
from rastrum.imaging.pages import read_pages
from rastrum.layout.barlines import find_barlines
from rastrum.layout.detector import Detector
from rastrum.layout.segmentation import segment_page
from rastrum.layout.straightening import system_pictures
from tests.layout.sheets import SPACE, engraved


@pytest.fixture(scope="module")
def pictures():
    detector = Detector()
    return lambda image: list(system_pictures(image, segment_page(image, detector), 10))


def bar_ends(picture):
    """As shares of the system's width."""
    left, _, right, _ = picture.staves[0]
    return (np.array(find_barlines(picture)) - left) / (right - left)


def assert_like(found, clean):
    assert [len(picture.staves) for picture in found] == [len(picture.staves) for picture in clean]
    for picture, model in zip(found, clean, strict=True):
        assert np.median(picture.image) > 245
        assert np.percentile(picture.image, 0.1) < 30
        left, top, right, _ = picture.staves[0]
        assert right - left == pytest.approx(np.ptp(model.staves[0][::2]), rel=0.08)
        # Barlines are found only where they are upright.
        assert bar_ends(picture) == pytest.approx(bar_ends(model), abs=0.025)
        assert left < model.staves[0][0] + 30
        assert top < model.staves[0][1] + 60
        assert picture.image[:, :10].min() > 128
        for x0, y0, x1, y1 in picture.staves:
            for part in np.array_split(picture.image[:, round(x0) : round(x1)], 4, axis=1):
                rows = np.percentile(part, 70, axis=1)
                for y in np.linspace(y0, y1, 5):
                    assert abs(rows[int(y) - 3 : int(y) + 4].argmin() - 3) <= 1


@pytest.mark.parametrize(
    ("ensemble", "turns", "camera"),
    [
        ("piano", 0, {"pitch": -22, "yaw": 10, "roll": -4}),
        ("solo", 1, {"pitch": 12, "yaw": -18, "roll": 3}),
        ("song", 2, {"pitch": 8, "yaw": 5, "curl": 0.07}),
    ],
)
def test_a_photograph_gives_the_clean_pages_systems(pictures, ensemble, turns, camera):
    page = engraved(ensemble).image
    photo = photographed(page, size=(1920, 2560), **camera)
    assert_like(pictures(np.rot90(photo, turns).copy()), pictures(page))


def test_a_photograph_of_an_open_book(pictures):
    left, right = engraved("piano").image, engraved("song").image
    photo = photographed(beside(left, right), pitch=-12, curl=0.06, fill=0.9, size=(3200, 2400))
    assert_like(pictures(photo), pictures(left) + pictures(right))


def test_a_faded_page_that_faces_a_preface(pictures):
    page = engraved("piano").image
    preface = np.full_like(page, 255)
    for y in range(150, len(page) - 150, 50):
        cv2.putText(
            preface, "Words about the music, at length. " * 2, (100, y), cv2.FONT_HERSHEY_SIMPLEX, 1, 0, 2
        )
    assert_like(pictures(faded(beside(preface, page))), pictures(page))


@pytest.mark.parametrize(("paper", "ink"), [(20, 230), (80, 10)])
def test_a_negative_is_turned_and_a_dim_page_is_not(pictures, tmp_path, paper, ink):
    page = engraved("piano").image
    cv2.imwrite(tmp_path / "dark.png", faded(page, paper, ink))
    assert_like(pictures(next(read_pages(tmp_path / "dark.png")).image), pictures(page))


def test_a_staff_without_a_closing_barline_does_not_cross_the_gutter(pictures):
    sheet = engraved("solo", margin=6)
    left = sheet.image.copy()
    _, y0, x1, y1 = np.round(sheet.staves[1][0]).astype(int)
    left[y0 - 5 : y1 + 5, x1 - 6 :] = 255
    assert len(pictures(np.hstack([left, sheet.image]))) == 2 * len(sheet.systems)


def test_a_spread_of_a_full_score(pictures):
    page = engraved("orchestra").image
    assert [len(picture.staves) for picture in pictures(beside(page, page))] == [20, 20]


def test_a_single_bar_trimmed_to_its_ink(pictures):
    sheet = engraved("solo").resized(0.5)
    x0, y0, _, y1 = np.round(sheet.staves[1][0]).astype(int)
    [picture] = pictures(sheet.image[y0 - 9 : y1 + 9, x0 : x0 + 90])
    assert np.ptp(picture.staves[0][::2]) == pytest.approx(150, abs=10)


def test_a_title_page_in_a_frame_of_five_lines(pictures):
    page = np.full((2000, 1400), 255, np.uint8)
    for inset in range(100, 150, 10):
        cv2.rectangle(page, (inset, inset), (1400 - inset, 2000 - inset), 0, 2)
    cv2.putText(page, "SONATA", (350, 800), cv2.FONT_HERSHEY_TRIPLEX, 5, 0, 8)
    assert pictures(page) == []


def test_unused_staves_and_a_full_sized_ossia_are_no_systems():
    piano, solo = engraved("piano", system_distance=24), engraved("solo")
    canvas = np.pad(piano.image, ((0, 200), (0, 0)), constant_values=255)
    x0, y0, _, y1 = np.round(solo.staves[1][0]).astype(int)
    left, top, right, _ = np.round(piano.staves[1][0]).astype(int)
    canvas[top - 140 :, left + 500 :][: y1 - y0 + 40, :300] = solo.image[y0 - 20 : y1 + 20, x0 : x0 + 300]
    canvas[-150 : -149 + 4 * int(SPACE) : int(SPACE), left:right] = 0
    layout = segment_page(canvas, Detector())
    assert [len(system.staves) for system in layout.systems] == list(map(len, piano.staves))
    assert len(layout.asides) == 2


@pytest.mark.parametrize("engraver", ["musescore", "verovio"])
@pytest.mark.parametrize("ensemble", ["solo", "piano", "choir", "quartet"])
def test_barlines_are_counted(pictures, ensemble, engraver):
    found = pictures(engraved(ensemble, bars=12, engraver=engraver).image)
    assert sum(len(find_barlines(picture)) for picture in found) == 12
