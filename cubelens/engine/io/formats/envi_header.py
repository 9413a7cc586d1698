"""This module parses the text of an ENVI or ESRI header, as cameras really write it."""

import locale
import math
import re
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.io.text import decode_text

MAX_BYTES = 16 * 2**20
ENCODINGS = ("utf_8", "cp1252", locale.getencoding(), "latin_1")  # the last takes any bytes, so no comment stops a scan
NEXT_LIST = re.compile(r"[\w ]+=\s*\{")
ESRI_KEYS = {
    "nrows": "lines",
    "ncols": "samples",
    "nbands": "bands",
    "layout": "interleave",
    "skipbytes": "header offset",
    "nodata": "data ignore value",
    "integrationtime": "integration time",
}
ESRI_TYPES = {"u1": 1, "u2": 12, "u4": 13, "s2": 2, "s4": 3, "f4": 4, "f8": 5}


class Header(dict[str, str]):
    """A header maps keys to their text. Keys are in lower case, and a key found in a comment keeps its `;`."""

    name = "The header"

    def whole_number(self, key: str, default: int | None = None, minimum: int = 0) -> int:
        """Return the whole number under `key`. A missing key is an error unless there is a default."""
        if not self.get(key):
            if default is None:
                raise CubelensError(f"{self.name} does not give '{key}', so the cube cannot be read.")
            return default
        value = self.number(key)
        if value is None or not math.isfinite(value) or value != int(value) or value < minimum:
            raise CubelensError(
                f"{self.name} gives '{key}' as {self[key][:40]!r}; it must be a whole number from {minimum} up."
            )
        return int(value)

    def number(self, key: str) -> float | None:
        """Return the number under `key`, or None if there is none."""
        try:
            return float(self.get(key, "").replace(",", "."))
        except ValueError:
            return None

    def numbers(self, key: str, count: int) -> np.ndarray | None:
        """Return the list under `key`, or None if it is not all numbers.

        The expected `count` decides whether a comma is a separator or a decimal mark.
        """
        text = self.get(key, "").strip("[]")
        items = [item for item in re.split(r"[,;\s]+", text) if item]
        spaced = [item for word in re.split(r"[;\s]+", text) if (item := word.strip(","))]
        if len(items) != count and len(spaced) == count and "." not in text:
            items = [item.replace(",", ".") for item in spaced]
        try:
            values = np.array([float(item) for item in items])
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None


def read_header(path: Path) -> Header:
    return parse_header(decode_text(_read_bytes(path), ENCODINGS, max_noise=1) or "", path.name)


def signed_header(path: Path, header: Header) -> Header:
    """Return the header as a scan's signature has it. That decodes every header as UTF-8, and must stay as it is."""
    if all(text.isascii() for item in header.items() for text in item):
        return header
    return parse_header(_read_bytes(path).decode("utf-8-sig", errors="replace"), path.name)


def _read_bytes(path: Path) -> bytes:
    with file_errors("read", path), path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise CubelensError(f"{path.name} is larger than {MAX_BYTES // 2**20} MB, the limit for a header.")
    return content


def parse_header(text: str, name: str) -> Header:
    header = Header()
    header.name = name
    lines = [stripped for line in text.splitlines() if (stripped := line.strip())]
    if not lines or not lines[0].upper().startswith("ENVI"):
        if any(line.upper().startswith("NROWS") for line in lines):
            return _from_esri(lines, name)
        raise CubelensError(f"{name} is not an ENVI header: it does not begin with the word ENVI.")
    unread = lines[:0:-1]
    while unread:
        key, equals, value = unread.pop().partition("=")
        if not equals:
            continue
        key, value = " ".join(key.lower().replace("; ", ";").split()), value.strip()
        if not key.startswith(";"):
            if not value and unread and unread[-1].startswith("{"):
                value = unread.pop()
            if value.startswith("{"):
                value = _take_braced_value(value, unread, f"{name}: the '{{' after '{key}' is never closed.")
            while re.fullmatch(r"\[[^]]*", value) and unread and "=" not in unread[-1]:  # as NumPy prints a list
                value += " " + unread.pop()
        header[key] = value
    return header


def _take_braced_value(first: str, unread: list[str], unclosed: str) -> str:
    """Return the text between braces that open in `first`, taking further lines from the end of `unread`."""
    lines = [first]
    while "}" not in lines[-1]:
        if not unread or NEXT_LIST.match(unread[-1]):
            raise CubelensError(unclosed)
        if not (line := unread.pop()).startswith(";") or "}" in line:
            lines.append(line)
    text = "\n".join(lines)
    return text[1 : text.rindex("}")].strip()


def _from_esri(lines: list[str], name: str) -> Header:
    """Translate the `KEY value` lines of an ESRI header to ENVI's keys."""
    esri = Header({words[0].lower(): words[1] for line in lines if len(words := line.split()) > 1})
    header = Header(bands="1", interleave="bil")
    header.update({ours: esri[key] for key, ours in ESRI_KEYS.items() if key in esri})
    esri.name = header.name = name
    bits, kind = esri.whole_number("nbits", default=8), esri.get("pixeltype", "unsigned").lower()
    size = -(-bits // 8)  # PSI's 12 bits lie in two bytes
    if bits < 8 or (code := ESRI_TYPES.get(f"{kind[0]}{size}")) is None:
        raise CubelensError(f"{name} declares {kind[:20]} values of {bits} bits, which Cubelens cannot read.")
    header["data type"] = str(code)
    if bits % 8:
        header["bit depth"] = str(bits)
    if order := esri.get("byteorder", "").upper():
        header["byte order"] = {"I": "0", "L": "0", "M": "1"}.get(order[0], order)
    words = " ".join(lines).upper().split()
    if "WAVELENGTHS" in words and "WAVELENGTHS_END" in words:
        header["wavelength"] = " ".join(words[words.index("WAVELENGTHS") + 1 : words.index("WAVELENGTHS_END")])
    # What a row or a band takes beyond its values is padding.
    row = header.whole_number("samples") * size
    bands = header.whole_number("bands")
    layout = header["interleave"].lower()
    band_row = max(row, esri.whole_number("bandrowbytes", default=0)) if layout == "bil" else row
    spare = esri.whole_number("totalrowbytes", default=0) - band_row * bands
    gap = esri.whole_number("bandgapbytes", default=0) if layout == "bsq" else max(spare, 0)
    header["major frame offsets"] = f"0, {gap}"
    header["minor frame offsets"] = f"0, {band_row - row}"
    return header
