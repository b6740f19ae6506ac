"""Which links a page may be given: those that a browser can only take for http or https."""

import re

# Browsers drop tabs and line breaks from a link, and read a backslash as a slash.
_MISLEADING = re.compile(r"[\x00-\x1f\x7f-\x9f\\]")
_HAS_SCHEME = re.compile(r"[^/?#]*:")
_WEB_ADDRESS = re.compile(r"https?://[^/?#\s]+([/?#]|$)", re.IGNORECASE)


def clean_link(text: str) -> str:
    """Raises `ValueError` for any other link. `//host` gains a scheme, which an e-mail lacks.

    >>> clean_link(" /products/tea?at=9:30 "), clean_link("//cdn.example.com/tea.jpg")
    ('/products/tea?at=9:30', 'https://cdn.example.com/tea.jpg')
    """
    link = text.strip()
    link = f"https:{link}" if link.startswith("//") else link
    if _MISLEADING.search(link) or (_HAS_SCHEME.match(link) and not _WEB_ADDRESS.match(link)):
        raise ValueError(
            "should be an http, https or relative link, with no backslash or control character"
        )
    return link
