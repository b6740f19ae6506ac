"""Codes for the items that are mined, so that those of older orders add nothing to a version."""

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, Int64s
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.baskets.recode import LEFT_OUT, recode

_UNSEEN = -1


class ItemCodes:
    """An item keeps the code that it first got, so that one version can be a patch on the last."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self._codes = np.empty(0, np.int32)

    def renumber(self, baskets: Baskets, mined_as: Int32s) -> tuple[Baskets, Int64s]:
        """Each item becomes `mined_as[item]`, under our code. The array lists the baskets left.

        The baskets' ids must start with those of every earlier call.
        """
        added = len(baskets.ids) - len(self._codes)
        self._codes = np.pad(self._codes, (0, added), constant_values=_UNSEEN)
        is_mined = mined_as != LEFT_OUT
        sold = mined_as[is_mined & (baskets.item_counts > 0)]
        if len(new := np.unique(sold[self._codes[sold] == _UNSEEN])):
            self._codes[new] = len(self.ids) + np.arange(len(new))
            self.ids = self.ids + [baskets.ids[code] for code in new.tolist()]
        return recode(baskets, np.where(is_mined, self._codes[mined_as], LEFT_OUT), self.ids)
