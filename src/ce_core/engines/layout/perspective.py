"""Flattening a page that was photographed at an angle.

In such a photo the lines fan out. No single tilt then levels all rows, and a price seems to belong to another item.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from ce_core.engines.lines import LineBox, Paragraph, Pixels
from ce_core.engines.views import crop

Points: TypeAlias = NDArray[np.float64]

_SAMPLE = 16  # lines whose slopes are measured
_LEAST_FAN = math.radians(2)  # between a page's first and last lines; curled paper on a scanner stays below this


class Flattened(NamedTuple):
    """A page seen from straight ahead, and the homography from its pixels to those of the photo."""

    page: Pixels
    to_photo: Points


def flatten(photo: Pixels, main_text: Sequence[LineBox], lines: Sequence[LineBox]) -> Flattened | None:
    """The page without its perspective; None if it has none. The paper's edges tell it best, or else the `main_text`.

    All `lines` stay on the page, and the surroundings are cut off.
    """
    long = [line for line in main_text if line.is_long and not line.is_vertical]
    if not long:
        return None
    long = sorted(sorted(long, key=lambda line: -line.length)[: 4 * _SAMPLE], key=lambda line: line.y)
    long = [_with_true_slope(photo, line) for line in long[:: 1 + len(long) // _SAMPLE]]
    inked = np.array([corner for line in lines for corner in line.corners])
    corners = _paper_corners(photo, np.array([line.at_share(end) for line in lines for end in (0.05, 0.95)]))
    if corners is None or not _levels_the_lines(corners, long):
        corners = _corners_from_lines(long, inked)
    if corners is None:
        return None
    homography, size = _to_rectangle(corners)
    page = cv2.warpPerspective(photo, homography, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return Flattened(np.asarray(page, np.uint8), np.linalg.inv(homography).astype(float))


def rows_are_unsafe(page: Pixels, paragraphs: Sequence[Paragraph], tilt: float) -> bool:
    """Whether many lines point well above or below the distant cells that they were put in a row with."""
    rows = [(max(row, key=lambda box: box.length), row) for rows in paragraphs for row in rows if len(row) > 1]
    rows = [(longest, row) for longest, row in rows if longest.length > 4 * longest.height]  # others show no slope
    misses = []
    for longest, row in rows[:: 1 + len(rows) // _SAMPLE]:
        distance = max(math.dist((longest.x, longest.y), (box.x, box.y)) for box in row)
        misses.append(abs(math.tan(_with_true_slope(page, longest).angle - tilt)) * distance > longest.height / 2)
    return sum(misses) >= max(3, len(misses) / 3)


def _with_true_slope(page: Pixels, line: LineBox) -> LineBox:
    """The line at the angle along which the tops and feet of its letters line up best. The detector's is too flat."""
    strip = crop(page, replace(line, bend=0), size := max(1, round(line.length / line.height * 8)), 32)
    edges = cv2.Sobel(cv2.GaussianBlur(strip[..., 1].astype(np.float32), (0, 0), 1), -1, 0, 1)
    drops = np.linspace(-8, 8, 33)  # from one end to the other, in the strip's pixels
    sheared = (cv2.warpAffine(edges, np.array([[1, 0, 0], [-drop / size, 1, drop / 2]]), (size, 32)) for drop in drops)
    drop = drops[np.argmax([np.square(each.sum(axis=1)).sum() for each in sheared])]
    return replace(line, angle=line.angle + math.atan(drop / 32 * line.height / line.length))


def _paper_corners(photo: Pixels, line_ends: Points) -> Points | None:
    """The corners of a four-sided outline around all lines, clockwise from the top left, unless it is a rectangle."""
    scale = min(1, 500 / max(photo.shape))
    small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    # Edges are used, and not brightness, since a shadow may be as dark as the table on which the paper lies.
    edges = cv2.dilate(cv2.Canny(cv2.medianBlur(small, 7), 30, 90), np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours(edges, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:3]:
        hull = cv2.convexHull(outline)
        polygon = cv2.approxPolyDP(hull, cv2.arcLength(hull, True) / 100, True)
        if len(polygon) == 4 and all(
            cv2.pointPolygonTest(polygon, at, False) > 0 for at in (line_ends * scale).tolist()
        ):
            corners = polygon[:, 0] / scale
            around = corners - corners.mean(axis=0)
            corners = corners[np.argsort(np.arctan2(around[:, 1], around[:, 0]))]
            sides = (np.roll(corners, -1, axis=0) - corners) @ [1, 1j]
            is_rectangle = np.abs(np.angle(-sides[:2] / sides[2:])).max() < _LEAST_FAN
            return None if is_rectangle else np.asarray(corners)
    return None


def _levels_the_lines(corners: Points, lines: Sequence[LineBox]) -> bool:
    """Whether the outline is the paper's: a drawn shape, or a torn slip, would leave the lines askew."""
    ends = np.array([[line.at_share(0), line.at_share(1)] for line in lines])
    moved = cv2.perspectiveTransform(ends, _to_rectangle(corners)[0])
    return bool(np.percentile(np.abs(np.angle((moved[:, 1] - moved[:, 0]) @ [1, 1j])), 75) < _LEAST_FAN)


def _corners_from_lines(lines: Sequence[LineBox], inked: Points) -> Points | None:
    """The corners of an outline around the `inked` points whose top and bottom follow the lines' fan, if they fan out.

    Lines through one vanishing point have slopes that change in proportion to where they cross any upright line.
    """
    margin = float(np.median([line.height for line in lines]))
    left, right = inked[:, 0].min() - margin, inked[:, 0].max() + margin
    slopes = np.tan([line.angle for line in lines])
    crossings = np.array([line.y for line in lines]) + slopes * (left - np.array([line.x for line in lines]))
    if len(lines) < 5 or np.ptp(crossings) < 4 * margin:
        return None
    change, first_slope = _robust_line(crossings, slopes)
    fan, misfit = abs(change) * np.ptp(crossings), np.abs(slopes - first_slope - change * crossings)
    if fan < max(_LEAST_FAN, 6 * np.percentile(misfit, 75)) or abs(change) * (right - left) > 0.8:
        return None
    starts = (inked[:, 1] - first_slope * (inked[:, 0] - left)) / (1 + change * (inked[:, 0] - left))
    top, bottom = starts.min() - margin, starts.max() + margin
    top_end, bottom_end = (y + (first_slope + change * y) * (right - left) for y in (top, bottom))
    return np.array([(left, top), (right, top_end), (right, bottom_end), (left, bottom)])


def _robust_line(x: Points, y: Points) -> tuple[float, float]:
    """Slope and intercept by Siegel's repeated medians. `scipy.stats` has this too, but takes a second to import."""
    slope = np.median([np.median((y[x != at] - level) / (x[x != at] - at)) for at, level in zip(x, y, strict=True)])
    return float(slope), float(np.median(y - slope * x))


def _to_rectangle(corners: Points) -> tuple[Points, tuple[int, int]]:
    """The homography that takes an outline to an upright rectangle with its longer sides, and that rectangle's size."""
    top, right, bottom, left = np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1).tolist()
    width, height = round(max(top, bottom)), round(max(left, right))
    rectangle = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    return np.asarray(cv2.getPerspectiveTransform(corners.astype(np.float32), rectangle), float), (width, height)
