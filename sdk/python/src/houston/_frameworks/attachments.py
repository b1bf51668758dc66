"""Reads attachments for a model."""

import codecs

from houston._files import Attachment


async def read(attachment: Attachment) -> str | bytes:
    """Few providers take a file of text, so that is given as text, under its name."""
    data = await attachment.read()
    if attachment.media_type.startswith(("image/", "audio/", "video/", "application/pdf")):
        return data
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        if not attachment.media_type.startswith("text/"):
            return data
        text = data.decode("cp1252", errors="replace")
    return f"The attached file {attachment.name}:\n{text}"
