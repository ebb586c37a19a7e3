"""A fetched page as text."""

from contextlib import suppress
from urllib.parse import urlsplit

from automations.connections.pages import Page
from automations.notebooks.reading import formats
from automations.support import children
from automations.support.errors import Failure, Invalid

# Finding a page's main content takes up to 5 s a megabyte, so a larger page than this is read whole.
MAX_ARTICLE_BYTES = 2 * 2**20


async def read(page: Page) -> str:
    """As `page_text`, in a child process with limits on its time and memory."""
    try:
        text: str = await children.parse(f"{__name__}:page_text", page)
    except Invalid as error:
        raise Failure(str(error), permanent=True, own=True) from None
    return text


def page_text(page: Page) -> str:
    """A web page's main content with its links, as Markdown, or a document's text."""
    is_html = page.media_type in (formats.HTML, "application/xhtml+xml")
    if is_html and len(page.data) > MAX_ARTICLE_BYTES:
        from automations.notebooks.reading import decoding, html_files

        text: str | None = html_files.markdown(decoding.decoded(page.data, page.charset).text, page.url)
    elif is_html:
        text = _article(page)
    else:
        from automations.notebooks.reading import conversion

        try:
            text = conversion.read(
                page.data, formats.media_type(urlsplit(page.url).path, page.media_type)
            ).text
        except Invalid as error:
            raise Failure(str(error), permanent=True, own=True) from None
    if not text:
        raise Failure("It has no text. It may be an image, or need JavaScript.", permanent=True, own=True)
    return text


def _article(page: Page) -> str | None:
    import trafilatura

    html: str | bytes = page.data
    if page.charset:
        with suppress(LookupError):
            html = page.data.decode(page.charset, errors="replace")
    return trafilatura.extract(
        html, url=page.url, output_format="markdown", include_links=True, favor_recall=True
    )
