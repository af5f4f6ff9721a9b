import io
import os
import zlib

import numpy as np
import pillow_heif
import pymupdf
import pytest
from PIL import Image

from rastrum.errors import RastrumError
from rastrum.imaging.documents import pdfs
from rastrum.imaging.page_ranges import PageRange
from rastrum.imaging.pages import PAGE_PIXELS, count_pages, list_files, read_inputs, read_pages

pillow_heif.register_heif_opener()

PAGE = np.full((120, 80), 255, np.uint8)
PAGE[16:32, 8:56] = 0
PAGE[64:80, 8:24] = 128


def pdf_bytes(count=1, size=(595, 842), **options):
    document = pymupdf.open()
    for number in range(count):
        page = document.new_page(width=size[0], height=size[1])
        page.draw_rect((0, 0, size[0] / 2, 20 * (number + 1)), fill=(0, 0, 0), width=0)
    return document.tobytes(**options)


def exif_turned(path, **options):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PAGE)).save(path, exif=exif.tobytes(), **options)


def deep_and_clear(path):
    Image.fromarray(np.where(PAGE == 255, 1, PAGE * np.uint16(257))).save(path, transparency=1)


def with_a_preview(path):
    preview = Image.fromarray(PAGE[::4, ::4])
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    Image.fromarray(PAGE).save(path, save_all=True, append_images=[preview])


SAVERS = {
    "plain.png": lambda path: Image.fromarray(PAGE).save(path),
    "Größe 1.JPG": lambda path: Image.fromarray(PAGE).convert("RGB").save(path, quality=98),
    "cmyk.jpg": lambda path: Image.fromarray(PAGE).convert("CMYK").save(path, quality=98),
    "turned.jpg": lambda path: exif_turned(path, quality=98),
    "turned.tif": exif_turned,
    "turned and packed.tif": lambda path: exif_turned(path, compression="tiff_lzw"),
    "turned.png": exif_turned,
    "turned.webp": lambda path: exif_turned(path, lossless=True),
    "IMG_0001.HEIC": lambda path: exif_turned(path, quality=98),
    "turned.avif": lambda path: exif_turned(path, quality=98, speed=10),
    "archive.jp2": lambda path: Image.fromarray(PAGE).save(path),
    "scanner.pgm": lambda path: Image.fromarray(PAGE).save(path),
    "cmyk.tif": lambda path: Image.fromarray(PAGE).convert("CMYK").save(path),
    "lab.tif": lambda path: Image.merge("LAB", [Image.fromarray(PAGE)] * 3).save(path),
    "claims 1 dpi.tif": lambda path: Image.fromarray(PAGE).save(path, dpi=(1, 1)),
    "white is zero.tif": lambda path: Image.fromarray((255 - PAGE).astype(np.uint16) * 257).save(
        path, tiffinfo={262: 0}
    ),
    "with a preview.tif": with_a_preview,
    "deep and clear.png": deep_and_clear,
    "grey on glass.png": lambda path: Image.fromarray(np.dstack([0 * PAGE, 255 - PAGE])).save(path),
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
        *((f"cut.{kind}", cut_off, "cut off") for kind in ("jpg", "tif", "webp", "heic", "jp2", "bmp")),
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
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, capfd, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(RastrumError, match=f"^[^\n]*{name}: [^\n]*{cause}[^\n]*$"):
        list(read_inputs([tmp_path / name]))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("compression", ["group4", "raw"])
@pytest.mark.parametrize("share", [0.2, 0.34, 0.5, 0.67, 0.9, 0.99])
def test_a_cut_off_tiff_does_not_pass_for_a_shorter_one(tmp_path, capfd, compression, share):
    page, path = Image.effect_noise((200, 200), 50).convert("1"), tmp_path / "cut.tif"
    page.save(path, save_all=True, append_images=[page] * 2, compression=compression)
    path.write_bytes(path.read_bytes()[: round(share * path.stat().st_size)])
    with pytest.raises(RastrumError, match="cut off"):
        next(read_pages(path))
    assert capfd.readouterr() == ("", "")


NOISE = np.random.default_rng(0).integers(256, size=(400, 240), dtype=np.uint8)


def encoded(kind, pixels=NOISE):
    if kind == "zlib":
        return zlib.compress(pixels.tobytes())
    Image.fromarray(pixels).save(data := io.BytesIO(), kind)
    return data.getvalue()


def halved(data):
    return data[: len(data) // 2]


def closed_early(data):
    return halved(data) + data[-2:]


def zero_filled(data):
    return halved(data).ljust(len(data), b"\0")


def book_with(path, kind, change):
    """Three pages, the second with a changed picture, or with changed drawing commands."""
    document = pymupdf.open(stream=pdf_bytes(3))
    if kind == "drawing":
        xref = document[1].get_contents()[0]
        data = zlib.compress(b"".join(b"0 %d m 99 %d l S\n" % (y, y) for y in range(500)))
    else:
        xref, data = document[1].insert_image(document[1].rect, stream=encoded("JPEG")), encoded(kind)
    document.update_stream(xref, change(data), compress=False)
    coding = {"JPEG": "/DCTDecode", "JPEG2000": "/JPXDecode"}.get(kind, "/FlateDecode")
    document.xref_set_key(xref, "Filter", coding)
    document.save(path)
    return path


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        *((kind, halved) for kind in ("JPEG", "JPEG2000", "zlib", "drawing")),
        ("JPEG", closed_early),
        ("JPEG", zero_filled),
    ],
)
def test_a_pdf_page_that_is_cut_off_is_damaged_and_costs_no_other(tmp_path, kind, change):
    errors = []
    pages = read_inputs([book_with(tmp_path / "a.pdf", kind, change)], errors.append)
    assert [page.number for page in pages] == [1, 3]
    assert ["a.pdf: page 2 is damaged" in str(error) for error in errors] == [True]


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("drawing", lambda data: data[:-4]),
        ("zlib", lambda _: encoded("zlib", NOISE[:-1])),
        ("JPEG", lambda data: data + bytes(500)),
        ("JPEG", lambda _: encoded("JPEG", np.vstack([NOISE[:200], np.full_like(NOISE[:200], 128)]))),
    ],
    ids=["no checksum", "no last row", "padded", "grey foot"],
)
def test_a_pdf_that_only_looks_cut_off_is_read(tmp_path, kind, change):
    assert len(list(read_pages(book_with(tmp_path / "a.pdf", kind, change)))) == 3


@pytest.mark.parametrize("change", [closed_early, zero_filled])
def test_a_jpeg_that_its_decoder_would_fill_up_is_damaged(tmp_path, change):
    (tmp_path / "a.jpg").write_bytes(change(encoded("JPEG")))
    with pytest.raises(RastrumError, match=r"a\.jpg: the picture is damaged"):
        list(read_pages(tmp_path / "a.jpg"))


def test_an_overlay_is_no_page_of_its_folder(tmp_path):
    for name in ("a.jpg", "a-1.overlay.jpg"):
        (tmp_path / name).touch()
    assert list_files([tmp_path]) == [tmp_path / "a.jpg"]


def test_too_many_pages_are_refused_before_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(pdfs, "MAX_PAGES", 2)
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


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ("p1.png p10.png p2.png", "p1.png p2.png p10.png"),
        ("p10.png p1.png p2.png", "p1.png p2.png p10.png"),  # where the locale passes over full stops
        ("p2.png p10.png p1.png", "p2.png p10.png p1.png"),
        ("b.png a.png", "b.png a.png"),
        ("Intro.pdf coda.pdf", "Intro.pdf coda.pdf"),
    ],
)
def test_a_wildcards_order_is_mended_and_a_chosen_one_is_kept(tmp_path, given, read):
    assert [file.name for file in list_files([tmp_path / name for name in given.split()])] == read.split()


@pytest.mark.parametrize(
    ("text", "numbers"), [("2", [2]), ("1-2, 4", [1, 2, 4]), ("4-", [4, 5]), ("-2", [1, 2]), ("4–9", [4, 5])]
)
def test_page_ranges(tmp_path, text, numbers):
    (tmp_path / "a.pdf").write_bytes(pdf_bytes(5))
    assert [page.number for page in read_pages(tmp_path / "a.pdf", PageRange.parse(text))] == numbers
    assert count_pages([tmp_path / "a.pdf"], PageRange.parse(text)) == len(numbers)


@pytest.mark.parametrize("text", ["", "0", "3-2", "two", "1--2", "1.5", "9" * 5000])
def test_a_faulty_range_is_refused(text):
    with pytest.raises(RastrumError, match="not a range of pages"):
        PageRange.parse(text)


def test_a_folders_pages_are_counted_from_file_to_file(tmp_path):
    (tmp_path / "1.pdf").write_bytes(pdf_bytes(2))
    (tmp_path / "2.png").write_text("not a picture")
    for name in ("3.png", "10.png"):
        Image.fromarray(PAGE).save(tmp_path / name)
    found = read_inputs([tmp_path], pages=PageRange.parse("2,5"))
    assert [(page.file.name, page.number) for page in found] == [("1.pdf", 2), ("10.png", 1)]
    with pytest.raises(RastrumError, match="it has 5 pages, and no page 6"):
        next(read_inputs([tmp_path], pages=PageRange.parse("2,6")))


def test_a_pdf_with_a_name_that_is_not_utf_8_or_a_password_only_against_editing(tmp_path):
    path = tmp_path / os.fsdecode(b"\xe9tude.PDF")
    path.write_bytes(pdf_bytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="x"))
    assert next(read_pages(path)).image.min() == 0


def test_a_players_markings_are_left_out(tmp_path):
    document = pymupdf.open()
    document.new_page().add_ink_annot([[(50, 50), (300, 300)]])
    document.save(tmp_path / "marked.pdf")
    assert next(read_pages(tmp_path / "marked.pdf")).image.min() == 255


def test_a_fax_gets_square_pixels(tmp_path):
    Image.fromarray(PAGE[::2] > 0).save(tmp_path / "fax.tif", dpi=(200, 100))
    assert next(read_pages(tmp_path / "fax.tif")).image.shape == PAGE.shape


@pytest.mark.parametrize("turns", [0, 1])
@pytest.mark.parametrize(("space", "kept"), [(10, 10), (14, 11), (24, 12)])
def test_small_staves_keep_their_detail(tmp_path, space, kept, turns):
    page = np.full((5000, 4000), 255, np.uint8)  # halving each side leaves PAGE_PIXELS
    for line in range(10):
        page[100 + line // 2 * space + line % 2 : 4800 : 300] = 0
    Image.fromarray(np.rot90(page, turns)).save(tmp_path / "score.bmp")
    zoom = max(next(read_pages(tmp_path / "score.bmp")).image.shape) / 5000
    assert zoom * space == pytest.approx(kept, rel=0.12)
