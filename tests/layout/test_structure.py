import cv2
import numpy as np
import pytest

from rastrum.layout.detector import BoxKind, Detection, Detector
from rastrum.layout.levelling import level_page
from rastrum.layout.model import Uncertainty
from rastrum.layout.segmentation import assemble, segment_page
from rastrum.layout.staff_lines import LineMaps
from rastrum.layout.straightening import system_pictures
from tests.layout.sheets import SPACE, drum_kit, engraved, engraved_abc, snare_line, with_tablature


@pytest.fixture(scope="module")
def detector():
    return Detector()


def counts(layout):
    return [len(system.staves) for system in layout.systems]


def tight(ensemble):
    return engraved(ensemble, 16, engraver="verovio", staff_distance=5, system_distance=5, clearance=0)


@pytest.mark.parametrize("ensemble", ["solo", "piano", "choir"])
def test_systems_as_close_as_their_staves_stay_apart_even_in_one_box_of_the_detector(ensemble):
    sheet = tight(ensemble)
    page = level_page(sheet.image)
    layout = assemble(LineMaps(page), [Detection(BoxKind.SYSTEM, (0, 0, *page.frame.size), 0.95)])
    assert counts(layout) == list(map(len, sheet.staves))
    assert len(layout.systems) > 1
    assert not any(system.doubts for system in layout.systems)


def test_a_staff_that_only_the_detector_sees_is_a_doubt(detector):
    sheet = tight("choir")
    page = level_page(sheet.image)
    detections = detector.detect(page.ink)
    image = sheet.image.copy()
    left, top, right, bottom = np.round(sheet.staves[1][1]).astype(int)
    image[top - 20 : bottom + 20, left + 4 : right + 4] = 255
    layout = assemble(LineMaps(level_page(image)), detections)
    assert counts(layout)[:2] == [4, 3]
    assert Uncertainty.LACKS_STAFF in layout.systems[1].doubts
    assert "system 2: one of its staves may have been missed" in layout.summary()


def test_close_lines_of_words_are_no_staff_even_if_the_detector_says_so():
    image = tight("piano").image.copy()
    for y in range(-200, -130, 20):
        cv2.putText(image, "Words and setting by one and another, " * 3, (90, len(image) + y), 3, 0.7, 0)
    page = level_page(image)
    width, height = page.frame.size
    boxes = [Detection(BoxKind.STAFF, (80, height - y, width - 80, height - y + 40), 0.8) for y in (175, 165)]
    assert counts(assemble(LineMaps(page), boxes)) == list(map(len, tight("piano").staves))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("make", "lines"), [(drum_kit, 5), (snare_line, 1)])
def test_drum_staves_are_known_and_set_upright(detector, make, lines, turned):
    sheet = make(engraver="verovio")
    layout = segment_page(np.ascontiguousarray(np.rot90(sheet.image, 2 * turned)), detector)
    assert [(staff.lines, staff.percussion) for staff in layout.all_staves] == [(lines, True)] * len(
        sheet.staves
    )
    assert layout.rotation == 180 * turned


def test_even_stems_on_one_line_do_not_turn_the_page(detector):
    bars = " | ".join(["E/E/E/E/ " * 4] * 12)
    sheet = engraved_abc(
        f"X:1\nM:4/4\nL:1/8\nV:1 clef=perc stafflines=1\nK:C\n{bars} |]\n", engraver="verovio"
    )
    layout = segment_page(sheet.image, detector)
    assert (counts(layout), layout.rotation) == ([1] * len(sheet.staves), 0)


def trio(middle, engraver):
    voices = [("treble", "c2 d2 e4"), middle, ("bass", "C,4 G,4")]
    music = "".join(f"V:{n} clef={clef}\n{f'{bar} | ' * 4}\n" for n, (clef, bar) in enumerate(voices, 1))
    return engraved_abc(
        f"X:1\nM:4/4\nL:1/8\n%%score [1 2 3]\nK:C\n{music}", engraver=engraver, staff_distance=11
    )


@pytest.mark.parametrize("engraver", ["musescore", "verovio"])
def test_a_staff_of_one_line_is_found_among_others(detector, engraver):
    (system,) = segment_page(trio(("perc stafflines=1", "E4 E4"), engraver).image, detector).systems
    assert [staff.lines for staff in system.staves] == [5, 1, 5]


def test_a_line_that_does_not_touch_the_opening_line_is_no_staff(detector):
    """As a trill that goes on from the system before."""
    image = trio(("treble", "B4 B4"), "verovio").image.copy()
    (system,) = segment_page(image, detector).to_json()["systems"]
    height, width = image.shape
    (left, top, right, bottom), below = (
        np.multiply(box, [width, height] * 2) for box in system["staves"][:2]
    )
    y = round((bottom + below[1]) / 2)
    image[y : y + 2, round(left + 1.3 * (bottom - top) / 4) : round(right)] = 0
    assert counts(segment_page(image, detector)) == [3]


def test_no_pitched_clef_passes_for_a_percussion_clef(detector):
    layout = segment_page(tight("quartet").image, detector)
    assert counts(layout)[0] == 4
    assert not any(staff.percussion for staff in layout.all_staves)


@pytest.mark.parametrize("lines", [4, 5, 6])
def test_tablature_is_left_out_of_its_systems(detector, lines):
    layout = segment_page(with_tablature(lines), detector)
    assert (counts(layout), layout.rotation) == ([1, 1, 1], 0)
    assert [staff.lines for staff in layout.tablature] == [lines] * 3


def test_beams_along_a_staff_are_no_tablature(detector):
    sheet = tight("piano")
    image = sheet.image.copy()
    left, _, _, bottom = np.round(sheet.staves[0][1]).astype(int)
    image[round(bottom + SPACE) - 2 : round(bottom + SPACE) + 2, left + 300 : left + 520] = 0
    layout = segment_page(image, detector)
    assert (counts(layout), layout.tablature) == (list(map(len, sheet.staves)), [])


@pytest.mark.parametrize("has_barline", [True, False])
def test_lines_that_run_on_past_the_last_barline_are_left_out(detector, has_barline):
    sheet = engraved("piano", engraver="verovio")
    image = sheet.image.copy()
    staves = np.round(sheet.staves[1]).astype(int)
    left, top, right, bottom = *staves[0, :2], *staves[1, 2:]
    end = (left + right) // 2
    image[top - 30 : bottom + 30, end : right + 5] = 255
    for first in staves[:, 1]:
        image[first + int(SPACE) * np.arange(5), end:right] = 0
    image[top:bottom, end : end + 2] &= 0 if has_barline else 255
    pictures = list(system_pictures(image, segment_page(image, detector), SPACE))
    widths = [x1 - x0 for picture in pictures[1:3] for x0, _, x1, _ in picture.staves]
    expected = [(end if has_barline else right) - left] * 2 + [right - left] * 2
    assert widths == pytest.approx(expected, abs=SPACE)
    _, y0, x1, y1 = np.round(pictures[1].staves[0]).astype(int)
    assert (pictures[1].image[y0:y1, x1 + 6 :] > 200).all()
