import numpy as np
import pymupdf
import pytest
from PIL import Image

from rastrum.errors import RastrumError
from rastrum.imaging import pages
from rastrum.imaging.pages import PAGE_PIXELS, read_inputs, read_pages

PAGE = np.full((120, 80), 255, np.uint8)
PAGE[16:32, 8:56] = 0
PAGE[64:80, 8:24] = 128


def pdf_bytes(count=1, size=(595, 842), **options):
    document = pymupdf.open()
    for number in range(count):
        page = document.new_page(width=size[0], height=size[1])
        page.draw_rect((0, 0, size[0] / 2, 20 * (number + 1)), fill=(0, 0, 0), width=0)
    return document.tobytes(**options)


def exif_turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PAGE)).save(path, quality=98, exif=exif)


SAVERS = {
    "plain.png": lambda path: Image.fromarray(PAGE).save(path),
    "Größe 1.JPG": lambda path: Image.fromarray(PAGE).convert("RGB").save(path, quality=98),
    "cmyk.jpg": lambda path: Image.fromarray(PAGE).convert("CMYK").save(path, quality=98),
    "turned.jpg": exif_turned,
    "lossless.webp": lambda path: Image.fromarray(PAGE).save(path, lossless=True),
    "deep.png": lambda path: Image.fromarray(PAGE.astype(np.uint16) * 257).save(path),
    "deep.tif": lambda path: Image.fromarray(PAGE.astype(np.uint16) * 257).save(path),
    "palette.gif": lambda path: Image.fromarray(PAGE).convert("P").save(path),
    "ink on glass.png": lambda path: Image.fromarray(np.dstack([0 * PAGE] * 3 + [255 - PAGE])).save(path),
    "misnamed.pdf": lambda path: Image.fromarray(PAGE).save(path, "PNG"),
    "mentions pdf.jpg": lambda path: Image.fromarray(PAGE).save(path, quality=98, comment="from %PDF-1.4"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_picture_reads_the_same_however_it_was_saved(tmp_path, name):
    SAVERS[name](tmp_path / name)
    [page] = read_pages(tmp_path / name)
    assert page.image.dtype == np.uint8
    assert abs(page.image.astype(int) - PAGE).max() < 12


def test_each_frame_of_a_tiff_is_a_page(tmp_path):
    first, second = (Image.fromarray(image > 0) for image in (PAGE, PAGE[::-1]))
    first.save(tmp_path / "fax.tif", save_all=True, append_images=[second], compression="group4")
    found = list(read_pages(tmp_path / "fax.tif"))
    assert [page.number for page in found] == [1, 2]
    assert np.array_equal(found[1].image > 0, PAGE[::-1] > 0)


@pytest.mark.parametrize("size", [(595, 842), (5950, 8420)])
def test_pdf_pages_come_at_one_size_whatever_the_file_claims(tmp_path, size):
    (tmp_path / "a.pdf").write_bytes(pdf_bytes(2, size))
    first, second = (page.image for page in read_pages(tmp_path / "a.pdf"))
    assert first.size == pytest.approx(PAGE_PIXELS, rel=0.01)
    assert (second < 128).sum() == pytest.approx(2 * (first < 128).sum(), rel=0.1)


def test_a_large_picture_is_reduced(tmp_path):
    Image.new("1", (4000, 6000), 1).save(tmp_path / "large.png")
    assert next(read_pages(tmp_path / "large.png")).image.size == pytest.approx(PAGE_PIXELS, rel=0.01)


def cut_off(path):
    Image.effect_noise((200, 200), 50).save(path)
    path.write_bytes(path.read_bytes()[:4000])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("missing.pdf", lambda path: None, "No such file"),
        ("empty.png", lambda path: path.touch(), "empty"),
        ("folder", lambda path: path.mkdir(), "no PDF or picture"),
        ("words.png", lambda path: path.write_text("not music"), "neither a PDF nor a picture"),
        ("cut.png", cut_off, "cut off"),
        ("cut.jpg", cut_off, "cut off"),
        ("cut.pdf", lambda path: path.write_bytes(pdf_bytes(5)[:1200]), "cut off"),
        ("stub.pdf", lambda path: path.write_bytes(b"%PDF-1.7\n"), "cut off"),
        (
            "locked.pdf",
            lambda path: path.write_bytes(pdf_bytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="x")),
            "password",
        ),
        ("thread.png", lambda path: Image.new("L", (5000, 2)).save(path), "too narrow"),
        ("huge.png", lambda path: Image.new("1", (13_000, 13_000)).save(path), "limit"),
        ("vast.png", lambda path: Image.new("1", (14_000, 14_000)).save(path), "limit"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(RastrumError, match=f"^[^\n]*{name}: [^\n]*{cause}[^\n]*$"):
        list(read_inputs([tmp_path / name]))


def test_too_many_pages_are_refused_before_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MAX_PAGES", 2)
    (tmp_path / "long.pdf").write_bytes(pdf_bytes(3))
    with pytest.raises(RastrumError, match="3 pages, and the limit is 2"):
        next(read_pages(tmp_path / "long.pdf"))


def test_a_folder_is_read_in_natural_order_past_a_bad_file(tmp_path):
    for name in ("page10.png", "Page2.PNG", "page1.png"):
        Image.fromarray(PAGE).save(tmp_path / name)
    for name in ("page3.png", "._page1.png", "notes.txt"):
        (tmp_path / name).write_text("not a picture")
    errors = []
    found = read_inputs([tmp_path, tmp_path / "page1.png"], errors.append)
    assert [page.file.name for page in found] == ["page1.png", "Page2.PNG", "page10.png"]
    assert ["page3.png" in str(error) for error in errors] == [True]
