"""The kinds of file that Daybook reads."""

from pathlib import PurePosixPath

from automations.support.errors import Invalid

_OFFICE = "application/vnd.openxmlformats-officedocument"
PDF = "application/pdf"
WORD = f"{_OFFICE}.wordprocessingml.document"
POWERPOINT = f"{_OFFICE}.presentationml.presentation"
EXCEL = f"{_OFFICE}.spreadsheetml.sheet"
OLD_EXCEL = "application/vnd.ms-excel"
HTML = "text/html"
MARKDOWN = "text/markdown"
CSV = "text/csv"
TEXT = "text/plain"

_ENDINGS = {
    PDF: "pdf",
    WORD: "docx",
    POWERPOINT: "pptx",
    EXCEL: "xlsx xlsm",
    OLD_EXCEL: "xls",
    HTML: "html htm xhtml",
    MARKDOWN: "md markdown",
    CSV: "csv tsv",
    "image/png": "png",
    "image/jpeg": "jpg jpeg",
    "image/gif": "gif",
    "image/webp": "webp",
}
_BY_ENDING = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
_SAVE_AS = {
    "Word (.docx) or PDF": "doc odt rtf pages",
    "PowerPoint (.pptx) or PDF": "ppt odp key",
    "Excel (.xlsx) or CSV": "ods numbers xlsb",
    "PNG or JPEG": "heic tif tiff bmp svg",
}
READABLE = "Daybook reads PDF, Word, PowerPoint, Excel, HTML, Markdown, text, CSV and images."


def media_type(name: str, declared: str | None = None) -> str:
    """An ending that says nothing is taken for text, and reading it shows whether it is."""
    declared = (declared or "").partition(";")[0].strip().lower()
    if declared in _ENDINGS:
        return declared
    ending = PurePosixPath(name).suffix[1:].lower()
    for better, endings in _SAVE_AS.items():
        if ending in endings.split():
            raise Invalid(f"Daybook does not read .{ending} files. Save it as {better}.")
    return _BY_ENDING.get(ending, TEXT)


def with_ending(name: str, kind: str) -> str:
    """A name that other programs can open it by. A web page's has no ending of its own."""
    if kind not in _ENDINGS or _BY_ENDING.get(PurePosixPath(name).suffix[1:].lower()) == kind:
        return name
    return f"{name}.{_ENDINGS[kind].split()[0]}"
