"""Images, through Pillow. Call these through `children.parse`."""

from io import BytesIO

from PIL import Image, ImageOps, UnidentifiedImageError

from automations.support.errors import Invalid

MAX_BYTES = 20 * 2**20  # what vision models commonly accept
MAX_PIXELS = 64_000_000  # a phone's largest photos; decoding takes four bytes for each
MAX_SIDE = 2_048  # pixels; providers scale anything larger down to this themselves
_TOO_LARGE = f"It has more than {MAX_PIXELS:,} pixels. Save a smaller copy."
_DAMAGED = "It is damaged, or is not an image. Save it again."


def format_of(data: bytes) -> str:
    """What an image really is ("png"), whatever its name says."""
    if len(data) > MAX_BYTES:
        raise Invalid(f"An image can be up to {MAX_BYTES >> 20} MB. Save a smaller copy.")
    try:
        with _opened(data) as image:
            image.verify()
            # Phones save JPEGs with a second picture inside, which Pillow calls MPO.
            return str(image.format).lower().replace("mpo", "jpeg")
    except (OSError, ValueError, SyntaxError):
        raise Invalid(_DAMAGED) from None


def as_jpeg(data: bytes) -> bytes:
    """Upright, and no larger than a vision model looks at."""
    try:
        opened = _opened(data)
        opened.thumbnail((MAX_SIDE, MAX_SIDE))
        image = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError):
        raise Invalid(_DAMAGED) from None
    # Dark text on a transparent ground would vanish into black.
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    flat.save(saved := BytesIO(), "JPEG", quality=90)
    return saved.getvalue()


def _opened(data: bytes) -> Image.Image:
    try:
        image = Image.open(BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"])
    except UnidentifiedImageError:
        raise Invalid("It is not a PNG, JPEG, GIF or WebP image. Save it as one.") from None
    except Image.DecompressionBombError:
        raise Invalid(_TOO_LARGE) from None
    if image.width * image.height > MAX_PIXELS:
        raise Invalid(_TOO_LARGE)
    return image
