"""A file's text, as Markdown."""

import io
import unicodedata
import zipfile
from dataclasses import dataclass

from charset_normalizer.utils import any_specified_encoding

from automations.notebooks.reading import formats, html_files, office, sheets
from automations.notebooks.reading.decoding import Decoded, decoded
from automations.notebooks.reading.outline import require_short
from automations.support import children
from automations.support.errors import Invalid

MAX_PAGES = 2_000  # longer than nearly any manual
MAX_UNPACKED = 200 * 2**20  # an Office file is a zip of XML, which is many times the size of its text
MAX_SECONDS = 180  # the largest file that is accepted takes a fraction of this
MAX_MARKUP = 3  # times the limit on text; converters count the text, and the rules of tables come on top
_AS_WRITTEN = (formats.TEXT, formats.MARKDOWN, formats.CSV)
_OLE = b"\xd0\xcf\x11\xe0"  # starts Office files that are encrypted, or from before 2007


@dataclass(frozen=True)
class Converted:
    text: str
    media_type: str
    remark: str = ""  # what could not be read


async def convert(data: bytes, kind: str, charset: str | None = None) -> Converted:
    """As `read`, in a child process with limits on its time and memory."""
    document: Converted = await children.parse(f"{__name__}:read", data, kind, charset, seconds=MAX_SECONDS)
    return document


def read(data: bytes, kind: str, charset: str | None = None) -> Converted:
    """Raises `Invalid` with the cause. An image has no text. Only a child process may call this."""
    if not data:
        raise Invalid("It is empty.")
    try:
        document = _read(data, kind, charset)
    except (Invalid, ImportError, MemoryError):
        raise
    except Exception as error:  # each parser has errors of its own for a damaged file
        cause = str(error).partition("\n")[0][:120] or type(error).__name__
        raise Invalid(f"It is damaged, or is not what its name says ({cause}). Save it again.") from error
    require_short(len(document.text) // (1 if kind in _AS_WRITTEN else MAX_MARKUP))
    text = unicodedata.normalize("NFC", "\n".join(document.text.splitlines())).strip()
    if not (text or kind.startswith("image/")):
        raise Invalid("It has no text.")
    return Converted(text, document.media_type, document.remark)


def _read(data: bytes, kind: str, charset: str | None) -> Converted:
    if kind.startswith("image/"):
        from automations.notebooks.reading import pictures

        return Converted("", f"image/{pictures.format_of(data)}")
    if kind == formats.PDF:
        return _pdf(data)
    if kind in _AS_WRITTEN:
        text, remark = _text(data, charset)
        return Converted(text, kind, remark)
    if kind == formats.HTML:
        text, remark = _text(data, charset or any_specified_encoding(data))
        return Converted(html_files.markdown(text), kind, remark)
    if kind == formats.OLD_EXCEL:
        return Converted(sheets.tables(sheets.xls(data)), kind)
    _check_package(data)
    if kind == formats.EXCEL:
        return Converted(sheets.tables(sheets.xlsx(data)), kind)
    return Converted(office.word(data) if kind == formats.WORD else office.powerpoint(data), kind)


def _text(data: bytes, charset: str | None) -> Decoded:
    if "\0" in (read := decoded(data, charset)).text:
        raise Invalid(f"It has NUL bytes, so it is not text. {formats.READABLE}")
    return read


def _check_package(data: bytes) -> None:
    if data.startswith(_OLE):
        raise Invalid("It has a password, or is in an older format. Save a copy without a password.")
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        # zipfile stops at the size that a member declares, so a false one gains nothing.
        if sum(member.file_size for member in package.infolist()) > MAX_UNPACKED:
            raise Invalid(f"It unpacks to more than {MAX_UNPACKED >> 20} MB. Split it up.")


def _pdf(data: bytes) -> Converted:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(data) as pdf:
            if len(pdf) > MAX_PAGES:
                raise Invalid(f"It has {len(pdf):,} pages, and the limit is {MAX_PAGES:,}. Split it up.")
            pages, characters = [], 0
            for page in pdf:
                pages.append(page.get_textpage().get_text_bounded().strip())
                page.close()
                require_short(characters := characters + len(pages[-1]))
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise Invalid("It has a password. Save a copy without one.") from error
        raise
    if not any(pages):
        raise Invalid("It has no text, so it may be a scan. Run text recognition on it, or add it as images.")
    blank = pages.count("")
    remark = f"No text was found on {blank:,} of its {len(pages):,} pages." if blank else ""
    # PDFium marks a word that was hyphenated at the end of a line with U+0002 or U+FFFE.
    return Converted("\n\n".join(pages).replace("\x02", "").replace("\ufffe", ""), formats.PDF, remark)
