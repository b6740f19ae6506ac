import numpy as np
import polars as pl

from boughtwith.miner.files.cleaning import item_codes


def test_each_text_keeps_one_code_even_where_most_guesses_are_wrong(monkeypatch):
    monkeypatch.setattr(item_codes, "_SLOT_BITS", 3)
    coder, rng = item_codes.ItemCoder(), np.random.default_rng(0)
    batches = [
        [f"item number {n}" if n else None for n in rng.integers(top, size=500)]
        for top in (1, 9, 900, 90)
    ]
    codes = [coder.of(pl.Series(batch, dtype=pl.String)) for batch in batches]
    assert coder.texts.is_unique().all()
    for batch, its in zip(batches, codes, strict=True):
        assert coder.texts.gather(its).to_list() == [text or "" for text in batch]
