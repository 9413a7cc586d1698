"""Short hashes of contents. Stored work holds them, so the way in which they are made must not change."""

import hashlib

DIGEST_LENGTH = 24


def short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]
