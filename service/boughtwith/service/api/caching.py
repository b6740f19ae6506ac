"""Which answers a browser or a CDN may keep, and for how long."""

from zlib import crc32

Headers = list[tuple[bytes, bytes]]

MAX_AGE_SECONDS = 10
"""A product that has sold out may be shown for this much longer."""

NO_STORE = b"cache-control", b"no-store"
_VARY = b"vary", b"Authorization"
_PUBLIC = b"cache-control", b"public, max-age=%d" % MAX_AGE_SECONDS


def shareable(body: bytes, asked: Headers) -> tuple[Headers, bool]:
    """The headers of an answer that is the same for everyone, and whether the caller has it.

    The tag comes from the content, so all workers agree on it. It need only tell apart the
    answers to one address, so a checksum will do.
    """
    tag = b'"%x-%08x"' % (len(body), crc32(body))
    # A CDN that compresses an answer puts W/ before its tag, which still matches.
    has_it = any(
        name == b"if-none-match" and (tag in value or value.strip() == b"*")
        for name, value in asked
    )
    return [_PUBLIC, _VARY, (b"etag", tag)], has_it
