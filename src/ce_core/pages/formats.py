"""Telling a file's format from its first bytes. Names are never trusted."""

import re
from enum import Enum

HEAD_BYTES = 1024  # a PDF's header may stand anywhere within these
SUPPORTED = "PDF, PNG, JPEG, TIFF, WebP, HEIC, AVIF, JPEG 2000, GIF, BMP and PNM"
SUFFIXES = frozenset(
    [
        ".pdf",
        ".png",
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".tif",
        ".tiff",
        ".webp",
        ".heic",
        ".heif",
        ".avif",
        ".jp2",
        ".j2k",
        ".jpx",
        ".gif",
        ".bmp",
        ".pbm",
        ".pgm",
        ".ppm",
        ".pnm",
    ]
)


class FileFormat(Enum):
    """A supported format. The name is Pillow's for it, and the value matches its first bytes."""

    PNG = rb"\x89PNG\r\n\x1a\n"
    JPEG = rb"\xff\xd8\xff"
    TIFF = rb"II[*+]\x00|MM\x00[*+]"
    WEBP = rb"RIFF....WEBP"
    AVIF = rb"....ftyp(avi[fs]|m[is]f1....(....){0,4}avi[fs])"
    HEIF = rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)"
    JPEG2000 = rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51"
    GIF = rb"GIF8[79]a"
    BMP = rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00"
    PPM = rb"P[1-6]\s+(#[^\n]*\n\s*)*\d+\s+\d"
    PDF = rb"(?!PK\x03\x04).*%PDF-\d"  # last, since another file may hold a PDF


def format_of(head: bytes) -> FileFormat | None:
    """The format of the file that starts with `head`, if it is one that we read."""
    return next((each for each in FileFormat if re.match(each.value, head, re.DOTALL)), None)
