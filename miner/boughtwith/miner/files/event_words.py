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
_BROWSING = re.compile(
    r".*(viewe?d?|(to|from)(cart|basket|bag|wishlist))(item|product|cart|promotion)?(list)?"
    r"|looked|seen|ansicht|angesehen|vue|vista|visualizacao|visualizzazione|bekeken"
)
_CART = re.compile(
    r"(product|item|cart)?(add|added|remove|removed|deleted)(item|product|cart)?|abandoned"
    r"|(begin|start)checkout|checkoutstarted|sessionstart|selectitem|pv|fav|favou?rited?"
    r"|cart|wishlist|warenkorb|panier|carrito|carrinho|carrello|winkelwagen"
)
_VAGUE = re.compile(
    r".*(clicke?d?|impression)(item|product)?(list)?|(product|item|cart)?updated(item|product|cart)?"
    r"|like|search|detail|browse|visit"
)
"""These words also name channels, as `paid` does."""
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
    return any(words.fullmatch(plain(kind)) for words in (_BROWSING, _CART, _VAGUE))


def are_events(kinds: list[str]) -> bool:
    """Whether a column's values alone show that it tells purchases from other events."""
    words = set(map(plain, kinds)) - {""}
    if not purchases_among(kinds):
        return False
    known = _PURCHASE, _LAST_STEP, _CART, _VAGUE, _REVERSAL
    all_known = all(any(its.fullmatch(word) for its in known) for word in words)
    return any(_BROWSING.fullmatch(word) or (all_known and _CART.fullmatch(word)) for word in words)


def is_reversal(kind: str) -> bool:
    return _REVERSAL.fullmatch(plain(kind)) is not None
