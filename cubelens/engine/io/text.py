"""This module decodes text in the encodings in which people's programs save it."""

import locale

# What Excel and Notepad write, with this computer's own. Offered every code page, the detector errs on short texts.
ENCODINGS = ("utf_8", "utf_16", "utf_16_le", "cp1252", locale.getencoding())


def decode_text(content: bytes, encodings: tuple[str, ...] = ENCODINGS, max_noise: float = 0.6) -> str | None:
    """Decode bytes in the likeliest of the encodings. Return None if they are text in none of them."""
    from charset_normalizer import from_bytes

    text = from_bytes(content, cp_isolation=list(encodings), threshold=max_noise).best()
    return None if text is None else str(text)
