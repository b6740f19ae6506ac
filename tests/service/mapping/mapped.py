"""Small mappings for tests."""

import json

from boughtwith.service.mapping.file import parse_mapping
from boughtwith.service.mapping.formats.decoder import Decoder
from boughtwith.service.mapping.translator import Translator

SENT = 1_800_000_000.0


def source(**keys):
    table = {"topic": "orders", "type": "checkout", **keys}
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in table.items() if value is not None)
    return "[[source]]\n" + "".join(lines)


def mapped(mapping, record, key=None):
    translator = Translator(parse_mapping(mapping), Decoder())
    return translator.translate("orders", key, json.dumps(record).encode(), SENT)
