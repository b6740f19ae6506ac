"""What logs call a purchase, and what they call the other things that a visitor does."""

import re

from boughtwith.miner.files.columns import plain

_PURCHASE = re.compile(
    r"(ecommerce|inapp|product|items?)?"
    r"(purchased?|buy|bought|order|ordered|sales?|sold|transaction|conversion|invoice)"
    r"|(order|checkout|purchase|payment)(completed?|placed|paid|confirmed|success|created)"
    r"|(completed?|placed?)(order|checkout|purchase|payment)|orderedproduct"
    r"|kauf|gekauft|verkauf|bestellung|rechnung|achat|vente|commande|compra|venta|pedido|venda"
    r"|acquisto|vendita|ordine|aankoop|verkoop|bestelling"
)
_LAST_STEP = re.compile("check(ed)?out|paid|payment|pay")
_OTHER = re.compile(
    r".*(viewe?d?|clicke?d?|impression|(to|from)(cart|basket|bag|wishlist))(item|product)?(list)?"
    r"|(product|item|cart)?(add|added|remove|removed|updated)(item|product|cart)?"
    r"|(begin|start)checkout|checkoutstarted|sessionstart|selectitem|pv|fav|favou?rited?|like"
    r"|cart|wishlist|search|detail|browse|visit"
    r"|ansicht|warenkorb|vue|panier|vista|carrito|visualizacao|carrinho|carrello|winkelwagen"
)
_REVERSAL = re.compile(
    r"(order|sales?)?(refund(ed)?|return(ed|s)?)|creditnote|creditmemo|retoure?|ruckgabe"
    r"|gutschrift|avoir|remboursement|devolucion|reembolso|devolucao|reso|rimborso"
)


def purchases_among(kinds: list[str]) -> list[str]:
    """A checkout is a purchase only in a log that has no surer word for one."""
    return [kind for kind in kinds if _PURCHASE.fullmatch(plain(kind))] or [
        kind for kind in kinds if _LAST_STEP.fullmatch(plain(kind))
    ]


def is_other_event(kind: str) -> bool:
    """Whether it is a view or a change to a cart."""
    return _OTHER.fullmatch(plain(kind)) is not None


def is_reversal(kind: str) -> bool:
    return _REVERSAL.fullmatch(plain(kind)) is not None
