"""Finding installed fonts for the characters that the figures' own font lacks."""

from contextlib import suppress
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font

MAIN_FONT = "DejaVu Sans"  # it comes with matplotlib, so figures look the same everywhere
# These are tried first: the plain, sans-serif fonts of Windows, macOS and Linux for other scripts.
PREFERRED = (
    "Microsoft YaHei",
    "Malgun Gothic",
    "Segoe UI",
    "Nirmala UI",
    "Leelawadee UI",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
)


def families_for(text: str) -> list[str]:
    """List the font families that draw `text`. Other fonts are opened only if the main one lacks a character."""
    if text.isascii():
        return [MAIN_FONT]
    main = font_manager.get_font(font_manager.findfont(FontProperties(family=[MAIN_FONT])))
    missing = frozenset(letter for letter in text if letter.isprintable() and not main.get_char_index(ord(letter)))
    return [MAIN_FONT, *(_families_with(missing) if missing else ())]


@lru_cache(maxsize=256)
def _families_with(letters: frozenset[str]) -> tuple[str, ...]:
    families = []
    for family, path in _installed_fonts().items():
        with suppress(OSError, RuntimeError):  # the file may be damaged, or gone
            font = FT2Font(path)
            if covered := {letter for letter in letters if font.get_char_index(ord(letter))}:
                families.append(family)
                letters -= covered
        if not letters:
            break
    return tuple(families)


@cache
def _installed_fonts() -> dict[str, str]:
    """Map each family to its plainest file, with the preferred families first."""
    manager = font_manager.fontManager
    # Matplotlib lists the fonts once and for good, so it misses any that were installed later.
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # it cannot read bitmap fonts
            manager.addfont(path)
    files: dict[str, str] = {}
    for font in sorted(manager.ttflist, key=lambda font: (font.style != "normal", font.weight != 400, font.name)):
        if "lastresort" not in font.name.replace(" ", "").lower():  # such a font has a box for every character
            files.setdefault(font.name, font.fname)
    return {family: files[family] for family in (*PREFERRED, *files) if family in files}
