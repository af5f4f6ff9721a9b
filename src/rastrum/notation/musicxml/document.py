"""From a file's bytes to a `<score-partwise>` tree, and back into an `.mxl` archive."""

import html
import io
import re
import zipfile
import zlib

from lxml import etree

from rastrum.errors import RastrumError
from rastrum.notation.limits import MAX_FILE_BYTES
from rastrum.text import decode_text

Element = etree._Element

_CONTAINER = "META-INF/container.xml"
_MEDIA_TYPE = "application/vnd.recordare.musicxml"


def parse_document(data: bytes, name: str) -> Element:
    if data.startswith(b"PK"):
        data = _unpack(data, name)
    root = _parse(data, name)
    if root.tag == "score-timewise":
        _to_partwise(root)
    elif root.tag != "score-partwise":
        raise RastrumError(
            f"{name}: not a MusicXML score: its root element is <{etree.QName(root).localname}>"
        )
    return root


def pack_mxl(musicxml: bytes) -> bytes:
    container = (
        '<?xml version="1.0" encoding="UTF-8"?>\n<container><rootfiles>'
        f'<rootfile full-path="score.musicxml" media-type="{_MEDIA_TYPE}+xml"/></rootfiles></container>\n'
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A bare ZipInfo has a fixed date, so that equal scores give equal files.
        archive.writestr(zipfile.ZipInfo("mimetype"), _MEDIA_TYPE)
        archive.writestr(zipfile.ZipInfo(_CONTAINER), container, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo("score.musicxml"), musicxml, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _parse(data: bytes, name: str) -> Element:
    def parse(xml: bytes, encoding: str | None = None) -> Element:
        # Entities stay unresolved and no DTD is loaded: a score never reaches outside its own bytes.
        parser = etree.XMLParser(
            encoding=encoding,
            resolve_entities=False,
            remove_comments=True,
            remove_pis=True,
            remove_blank_text=True,
        )
        return etree.fromstring(xml, parser)

    try:
        try:
            root = parse(data)
        except etree.XMLSyntaxError:
            # Editors save in another encoding and leave the declaration as it was.
            root = parse(decode_text(data, name).lstrip().encode(), "utf-8")
    except etree.XMLSyntaxError as error:
        raise RastrumError(f"{name}: not well-formed XML: {error.msg}") from error
    doctype = root.getroottree().docinfo.internalDTD
    if doctype is not None and doctype.entities():
        raise RastrumError(f"{name}: it declares XML entities, which are not read")
    return root


def _unpack(data: bytes, name: str) -> bytes:
    def read(archive: zipfile.ZipFile, member: str) -> bytes:
        if archive.getinfo(member).file_size > MAX_FILE_BYTES:
            raise RastrumError(f"{name}: it unpacks to more than {MAX_FILE_BYTES >> 20} MiB")
        return archive.read(member)

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.namelist()
            # Not parsed as XML: some programs leave the quotes in a file name unescaped.
            container = read(archive, _CONTAINER).decode(errors="replace") if _CONTAINER in members else ""
            listed = [
                html.unescape(path) for _, path in re.findall(r"""full-path=(["'])(.*?)\1[\s/>]""", container)
            ]
            scores = [path for path in listed if path in members] or [
                member
                for member in members
                if member.lower().endswith((".xml", ".musicxml"))
                and not member.startswith(("META-INF", "__MACOSX"))
            ]
            if not scores:
                raise RastrumError(f"{name}: the archive holds no MusicXML score")
            return read(archive, scores[0])
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise RastrumError(f"{name}: a damaged or locked archive: {error}") from error


def _to_partwise(root: Element) -> None:
    parts: dict[str, Element] = {}
    for measure in root.findall("measure"):
        root.remove(measure)
        for content in measure.findall("part"):
            part_id = content.get("id", "")
            if part_id not in parts:
                parts[part_id] = etree.SubElement(root, "part", id=part_id)
            content.tag = "measure"
            parts[part_id].append(content)
