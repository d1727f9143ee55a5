"""Text that is cut off or lies on other text, in a page, its charts, a PDF or a Word file."""

import subprocess
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

_IN_PAGE = Path(__file__).with_name("layout.js").read_text()
_MARGIN = 46
"""In points, a little under that of both printed forms."""


def faults_in_page(page, width):
    page.set_viewport_size({"width": width, "height": 768})
    return page.evaluate(_IN_PAGE)


def faults_in_pdf(file):
    listing = subprocess.run(["pdftotext", "-bbox", file, "-"], check=True, capture_output=True).stdout
    faults = []
    for number, page in enumerate(ElementTree.fromstring(listing).iterfind(".//{*}page"), 1):
        words = [(word.text, *(float(word.get(edge)) for edge in ("xMin", "xMax", "yMin", "yMax"))) for word in page]
        edge = float(page.get("width")) - _MARGIN
        faults += [
            f"page {number}: {text} is in the margin"
            for text, left, right, *_ in words
            if left < _MARGIN or right > edge
        ]
        faults += [
            f"page {number}: {one[0]} lies on {other[0]}"
            for one, other in combinations(words, 2)
            if _overlap(one, other)
        ]
    return faults


def word_as_pdf(file, folder):
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--convert-to", "pdf", "--outdir", folder, file], check=True, capture_output=True
    )
    return folder / f"{file.stem}.pdf"


def _overlap(one, other):
    """A word's box is a line high, so those of neighbouring lines may share up to half of it."""
    if one[4] < other[3] or other[4] < one[3]:
        return False
    across, down = (min(one[end], other[end]) - max(one[end - 1], other[end - 1]) for end in (2, 4))
    return across > 1 and down > 0.5 * min(one[4] - one[3], other[4] - other[3])
