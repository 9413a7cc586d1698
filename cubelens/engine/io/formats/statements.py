"""This module finds what a header or a name says about the quantity that a file holds, and about its scale."""

import re
from collections.abc import Iterator

from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.quantity import Evidence, Quantity

EXPORTED = "cubelens quantity"
SCALE_FACTOR, REFLECTANCE_GAINS = "reflectance scale factor", "data reflectance gain values"
# These keys exist to name the values. The last three come from HDF5 and NetCDF.
NAMING_KEYS = ("z plot titles", "data units", "units", ";units", "unit type", "data set", "long name", "standard name")
FREE_TEXT_KEYS = ("description", "history")
WORDS = {
    Quantity.RADIANCE: r"radiance|strahldichte|microflicks?",
    Quantity.REFLECTANCE: r"reflectance|reflectivity|reflektanz",
    Quantity.ABSORBANCE: r"absorbance|log ?\(? ?1 ?/ ?r",
}
UNITS = {
    Quantity.COUNTS: r"^(raw )?(dn|adu|counts?|digital numbers?)$",
    Quantity.RADIANCE: r"(?<![a-z])[mnuµμ]?w(?![a-z]).*(?<![a-z])(st?r|steradian)(?![a-z])",  # watts per steradian
}
ABBREVIATIONS = {Quantity.RADIANCE: r"rd|rad|rdn", Quantity.REFLECTANCE: r"rf|rfl|refl"}
# Specim's and Headwall's programs give these names to what they have processed.
PRODUCT_NAMES = {
    Quantity.RADIANCE: r"raw_\d+_rd(?![a-z])",
    Quantity.REFLECTANCE: r"reflectance|raw_\d+(_rd|_or)*_rf(?![a-z])",
    Quantity.ABSORBANCE: r"absorbance",
}


def header_evidence(header: Header) -> Iterator[Evidence]:
    """Yield the header's statements and hints on the quantity. In a Cubelens export, only its own mark counts."""
    if header.get(EXPORTED) in (*Quantity, "value"):
        yield Evidence(Quantity(header[EXPORTED]), EXPORTED, "Cubelens exported it so")
        return
    for key in NAMING_KEYS:
        text = _value_title(header, key)
        units = [quantity for quantity, pattern in UNITS.items() if re.search(pattern, text)]
        for quantity in (*quantities_named(text), *units):
            yield Evidence(quantity, key, f"its '{key.lstrip(';')}' entry says so")
    for key in FREE_TEXT_KEYS:
        for quantity in quantities_named(header.get(key, "")):
            yield Evidence(quantity, key, f"its {key} mentions {quantity}", is_stated=False)


def name_evidence(name: str) -> Iterator[Evidence]:
    """Yield the statements and hints on the quantity that a scan's name gives."""
    for quantity, pattern in PRODUCT_NAMES.items():
        if product := re.match(pattern, name.lower()):
            source = "prefix" if product[0] in (Quantity.REFLECTANCE, Quantity.ABSORBANCE) else "name"
            yield Evidence(quantity, source, "it is named as a camera's software names such a file")
        elif _has_word(name, WORDS[quantity]) or _has_word(name, ABBREVIATIONS.get(quantity, WORDS[quantity])):
            yield Evidence(quantity, "name", f"its name suggests {quantity}", is_stated=False)


def quantities_named(text: str) -> list[Quantity]:
    """List the quantities that a text mentions by name."""
    return [quantity for quantity, pattern in WORDS.items() if _has_word(text, pattern)]


def header_scale(header: Header) -> float | None:
    """Return the stored number that stands for a reflectance of 1, if the title or unit of the values gives it."""
    title = " ".join(_value_title(header, key) for key in NAMING_KEYS)
    return scale_in(title) if quantities_named(title) == [Quantity.REFLECTANCE] else None


def scale_in(title: str) -> float | None:
    """Return the scale in a title, such as 100 for 'Reflect. %', and 10,000 for '[%*100]' or '(x 10000)'."""
    title = title.lower()
    if small := re.search(r"(?<![\d.])0[.,](0*)1 ?%|1/1(0+) ?%", title):
        return 100 * 10 ** (len(small[2]) if small[2] else len(small[1]) + 1)
    if whole := re.search(r"(10{2,6}) ?= ?100 ?%", title):
        return int(whole[1])
    factor = re.search(r"(?:[*×]|(?<![a-z])x|scaled by) ?(1(?:,?0){2,6})(?!\d)", title)
    scale = (100 if re.search(r"%|percent|prozent", title) else 1) * (int(factor[1].replace(",", "")) if factor else 1)
    return scale if scale > 1 else None


def _value_title(header: Header, key: str) -> str:
    text = header.get(key, "").lower()
    return (text.partition(",")[2] if key == "z plot titles" else text).strip()  # the first title is the bands'


def _has_word(text: str, pattern: str) -> bool:
    return bool(re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", text.lower()))
