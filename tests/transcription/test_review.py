"""The review page, used in Chromium."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from rastrum.layout.detector import Detector
from rastrum.notation.labels import draft_system, join_staves
from rastrum.notation.model import Lyric, Place
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.pagination import bar_labels
from rastrum.recognition.reading.recogniser import SystemReading
from rastrum.subprocesses import ChildError, Worker
from rastrum.transcription.assembly import assemble
from rastrum.transcription.evidence import DoubtfulNote, NoteReason
from rastrum.transcription.files import Options, transcribe
from rastrum.transcription.remarks import score_remarks
from rastrum.transcription.results import Doubt, ReadSystem, SystemScan, Transcription
from rastrum.transcription.review.page import review_page
from rastrum.transcription.transcriber import Transcriber
from tests.transcription.scripted import Scripted, assembled, piano, solo, staff

LAPTOP, PHONE = {"width": 1280, "height": 620}, {"width": 360, "height": 640}
MARKUP = "</svg></script><b id=x>&"
FIVE_BARS = "c8 |" * 5


@pytest.fixture(scope="module")
def done(air, tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    source = shutil.copy(air / "page 1.png", folder / "<b id=x>é.png")
    first = solo(f'[M:C]"^{MARKUP}"{FIVE_BARS}', heading=f"T:{MARKUP}!\nT:Air\n", name=MARKUP)
    recogniser = Scripted(
        SystemReading(first, True, confidences=[[1, 0.0001, 1, 1, 1]]),
        SystemReading(solo(FIVE_BARS + "c7 |"), True, confidences=[[1] * 6]),
        SystemReading(solo(FIVE_BARS), True, confidences=[[1, 1, 1, 1e-6, 1]]),
    )
    (done,) = transcribe(
        [source], folder / "air.musicxml", Transcriber(recogniser, Detector()), options=Options(review=True)
    )
    return done


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "the browser tests need Chromium: apt-get install chromium"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture(scope="module")
def tab(browser):
    """It fails a test that asks for another file, or in which the browser objects to anything."""
    tab = browser.new_page(offline=True)
    tab.set_default_timeout(120_000)
    faults = []
    tab.on(
        "request", lambda r: r.is_navigation_request() or r.url.startswith("data:") or faults.append(r.url)
    )
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    return tab, faults


@pytest.fixture
def show(tab, tmp_path):
    page, faults = tab

    def show(review, size=LAPTOP):
        if isinstance(review, Transcription):
            result, review = review, tmp_path / "a.html"
            result.save(review)
        page.set_viewport_size(size)
        page.goto(review.as_uri())
        return page

    faults.clear()
    yield show
    assert faults == []


@pytest.fixture
def page(show, done):
    return show(done.review)


def scanned(label, staves, bars, places=()):
    """One system with a picture, in which staves are 120 pixels apart and bars 200 wide."""
    width, height = 100 + 200 * bars, 120 * staves + 60
    png = cv2.imencode(".png", np.full((height, width), 255, np.uint8))[1].tobytes()
    boxes = [(50, 60 + 120 * staff, width - 50, 100 + 120 * staff) for staff in range(staves)]
    scan, draft = SystemScan(png, width, height, boxes), draft_system(label, places=places)
    ends = [] if places else [250 + 200 * bar for bar in range(bars)]
    return assemble([ReadSystem(Path("a.pdf"), 1, 1, draft, scan=scan, bar_ends=ends)])


def is_in_close_up(page, figure, selector=".cell.current"):
    """Whether it is whole in its figure, and the figure in the window."""
    inner, outer = (page.locator(own).bounding_box() for own in (f"{figure} {selector}", figure))
    return all(
        0 <= outer[at] <= inner[at]
        and inner[at] + inner[size] <= outer[at] + outer[size] <= page.viewport_size[size]
        for at, size in (("x", "width"), ("y", "height"))
    )


def test_each_scan_stands_above_its_reading(page, done):
    assert done.review == done.output.with_name("air.review.html")
    assert page.locator("h2 b").all_text_contents() == ["Bars 1–5", "Bars 6–11", "Bars 12–16"]
    for section, bars in zip(page.locator("section").all(), (5, 6, 5), strict=True):
        section.scroll_into_view_if_needed()
        scan, reading = (section.locator(part).bounding_box() for part in (".scan", ".reading"))
        assert scan["y"] + scan["height"] == pytest.approx(reading["y"], abs=1)
        heads = [head.bounding_box() for head in section.locator(".notehead").all()]
        assert (len(heads), all(head["width"] > 5 for head in heads)) == (bars, True)
        assert section.locator("image").evaluate("image => image.decode().then(() => true)")


def test_doubtful_bars_are_coloured_and_visited_in_turn(page):
    def visit(step):
        step()
        assert is_in_close_up(page, "#read")
        return int(page.input_value("#bar"))

    patches = page.locator("main .reading .doubt")
    assert patches.evaluate_all("all => all.map(patch => patch.dataset.bar)") == ["1", "10", "14"]
    bar, patch = (
        page.locator(".measure").nth(1).locator(".staff").bounding_box(),
        patches.first.bounding_box(),
    )
    assert [patch["x"], patch["width"]] == pytest.approx([bar["x"], bar["width"]], abs=3)
    assert [visit(page.locator("#next").click) for _ in range(4)] == [2, 11, 15, 2]
    assert [visit(lambda: page.keyboard.press("p")) for _ in range(2)] == [15, 11]
    assert "the bar is too short for its metre" in page.locator("#status").inner_text()
    assert visit(page.locator("main .reading .cell").nth(3).click) == 4
    assert visit(lambda: page.keyboard.press("n")) == 11
    assert visit(lambda: page.select_option("#order", "confidence")) == 15
    assert visit(lambda: page.locator("#map").click(position={"x": 1, "y": 1})) == 1


def test_remarks_come_before_the_music(page, done):
    assert page.locator("#remarks li").all_text_contents() == done.transcription.remarks != []
    assert page.locator("#remarks").bounding_box()["y"] < page.locator("main").bounding_box()["y"] < 400


def test_any_bar_of_an_orchestra_is_in_view_with_all_its_reasons(show):
    label = join_staves("", [staff("[M:C]" + "c2d2e2f2 |" * 6)] * 14)
    reasons = [
        f"reason {number}: the key signature was taken from the systems around it" for number in (1, 2)
    ]
    result = replace(scanned(label, 14, 6), doubts=[Doubt(0, 0, 0.7, []), Doubt(5, 13, 0.2, reasons)])
    page = show(result)
    for size in LAPTOP, PHONE, {"width": 667, "height": 375}:
        page.set_viewport_size(size)
        for _ in result.doubts:
            page.keyboard.press("n")
            for figure in "#printed", "#read":
                assert is_in_close_up(page, figure)
                assert (
                    page.locator(f"{figure} .cell.current").bounding_box()["height"] > 7 * 6
                )  # 7 staff spaces
        assert page.locator("#reasons li").all_text_contents() == reasons
        assert is_in_close_up(page, "nav", "#reasons")
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]


def test_doubtful_notes_are_ringed_on_the_scan_and_coloured_in_the_reading(show):
    places = [Place(100, 95), Place(150, 90), Place(150, 80), Place(200, 70), Place(350, 80)]
    notes = [DoubtfulNote(places[2], NoteReason.ACCIDENTAL), DoubtfulNote(Place(220, 60), NoteReason.UNREAD)]
    result = scanned(solo("[M:3/4]z2 [G^B]2 d2 | c6 |"), 1, 2, [places])
    page = show(replace(result, doubts=[Doubt(0, 0, 0.6, [], notes)]))
    image = page.locator("image").bounding_box()
    for ring, note in zip(page.locator(".scan ellipse").all(), notes, strict=True):
        box, zoom = ring.bounding_box(), image["width"] / 500
        centre = [
            (box[at] + box[size] / 2 - image[at]) / zoom for at, size in (("x", "width"), ("y", "height"))
        ]
        assert centre == pytest.approx(note.place[:2], abs=1)
    assert page.locator(".doubted").count() == page.locator(".doubted .accid use").count() == 1
    # No barline was found, so the bar ends between its last note and the next.
    assert page.locator(".scan .doubt").get_attribute("width") == "225"
    page.locator(".scan .doubt").click()
    assert page.locator("#printed .ring text").all_text_contents() == ["a", "b"]
    assert page.locator("#reasons span").all_text_contents() == [note.reason for note in notes]


def test_bars_have_the_numbers_of_the_written_file(show):
    result = assembled(solo("[M:3/4]c2 | c6 | c4 :|"), solo("d2 | d6 | Z3 | e6 |]"))
    written = re.findall(r'<measure number="(\w+)"', write_musicxml(result.score).decode())
    assert written == ["0", "1", "2", "2a", "3", "4", "5", "6", "7"]
    assert score_remarks(
        bar_labels(result.score), result.systems, [Doubt(3, 0, 0.1, []), Doubt(0, 0, 0.5, [])]
    ) == ["check 2 of 9 bars against the page: 0, 2a"]
    page = show(result)
    assert page.locator("h2 b").all_text_contents() == ["Bars 0–2", "Bars 2a–7"]
    assert page.locator(".number").all_text_contents() == ["0", "1", "2", "2a", "3", "4", "7"]
    page.fill("#bar", "5")
    page.keyboard.press("Enter")
    assert page.locator("#where b").inner_text() == "Bar 5"
    assert is_in_close_up(page, "#read", ".multiRest")


def test_every_verse_and_ledger_line_is_shown_with_its_bar(show):
    result = assembled(piano("[M:2/4]c2 d'''2 | e4 |", "C4 | C4 |", shares=("1", "1")))
    verses = [["1. Mor", "ning", "light"], ["2. Eve", "ning", "star"], ["3. Ce‿a", "mi", MARKUP]]
    events = [event for measure in result.score.staves[0].measures for event in measure.events()]
    for index, event in enumerate(events):
        event.lyrics = tuple(Lyric(verse, words[index], not index) for verse, words in enumerate(verses))
    page = show(result, PHONE)
    sung = ["".join(text.split()) for text in page.locator(".label, .verse").all_text_contents()]
    assert sung[:6] == ["1.", "Mor", "2.", "Eve", "3.", "Ce\ue551a"]  # with the music font's elision
    assert (len(sung), sung[-1]) == (12, "".join(MARKUP.split()))
    page.locator(".cell").first.click()
    assert is_in_close_up(page, "#read", ".verse >> nth=2")
    assert is_in_close_up(page, "#read", ".notehead >> nth=1")


def test_it_plays_from_any_bar_in_playing_order_and_follows_along(show):
    page = show(assembled(piano("[M:2/4]A4 |: [Q:1/4=240]a2 e2- | e4 :| A,4 |]", "z4 |: z4 | A,,4 :| z4 |]")))
    page.evaluate("""() => {
        window.heard = [];
        window.followed = [];
        const start = OscillatorNode.prototype.start;
        OscillatorNode.prototype.start = function (time) {
            heard.push([time, Math.round(this.frequency.value)]);
            start.call(this, time);
        };
        const where = document.getElementById("where");
        new MutationObserver(() => followed.push(where.firstChild.textContent)).observe(where, { childList: true });
    }""")
    page.locator(".cell[data-bar='2']").first.click()
    page.keyboard.press("Space")
    page.wait_for_function("() => heard.length > 0 && document.getElementById('play').textContent == 'Play'")
    heard, followed = page.evaluate("[heard, followed]")
    # The note that is tied into bar 3 sounds, and the tempo is that of the bar before.
    assert [pitch for _, pitch in heard] == [659, 110, 880, 659, 110, 220]
    assert [time - heard[0][0] for time, _ in heard] == pytest.approx([0, 0, 0.5, 0.75, 1, 1.5], abs=0.01)
    bars = iter(["Bar 3", "Bar 2", "Bar 3", "Bar 4"])
    assert len(followed) > 1
    assert all(bar in bars for bar in followed)  # a busy machine may skip one


def test_downloads(page, done):
    def download(name):
        with page.expect_download() as started:
            page.get_by_role("link", name=name).click()
        return started.value.suggested_filename, started.value.path().read_bytes()

    assert download("MusicXML") == ("air.musicxml", done.output.read_bytes())
    assert download("MIDI")[1].startswith(b"MThd")
    assert b"\nT:Air\n" in download("ABC")[1]


def test_text_stays_text(page):
    assert (page.locator("h1").inner_text(), page.locator("#x").count()) == (f"{MARKUP}!", 0)
    assert MARKUP in page.locator(".reading .dir").first.text_content()
    assert "<b id=x>é.png" in page.locator("h2").first.text_content()


def test_a_system_that_crashes_the_engraver_costs_only_itself(monkeypatch):
    call = Worker.call

    def crashing(worker, function, *arguments, seconds):
        if "crash" in str(arguments[0]):
            raise ChildError("its process crashed")
        return call(worker, function, *arguments, seconds=seconds)

    monkeypatch.setattr(Worker, "call", crashing)
    html = "".join(review_page(assembled(solo("c8 |"), solo('"^crash"c8 |'), solo("c8 |"), ""), "a"))
    assert (html.count('class="reading"'), html.count("could not be engraved")) == (3, 1)


def test_a_note_that_crosses_to_an_absent_staff_is_engraved():
    result = assembled(piano("c8 |", "C8 |"), solo("[I:staff +1]c8 |", share="{ 1 }"))
    assert "".join(review_page(result, "a")).count('class="notehead"') == 3
