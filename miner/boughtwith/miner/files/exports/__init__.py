"""The exports of known shop platforms, as data. Each is recognised by its header."""
