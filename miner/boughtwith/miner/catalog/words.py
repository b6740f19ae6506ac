"""What shops call the lines of an order that are not products. `names.py` applies this table.

Phrases are separated by commas, and written in lower case without accents.
"""

from typing import Literal

Role = Literal["charge", "branded", "alone", "shared", "qualifier"]
"""What a phrase can be in such a name.

- `charge`: the name, with any qualifiers: "Next day delivery", but not the watch "Charge 5".
- `branded`: the same, and also after any one word or with a number: "Acme postage", "Discount 10".
- `alone`: only the whole name, since products use the word: "Tip", but not the part "TIP 120".
- `shared`: the same, but a product may be called just that: the wine "Porto". Of a `branded`
  phrase, this holds after an unknown word: "Vintage Postage".
- `qualifier`: nothing by itself.
"""

WORDS: dict[str, dict[Role, str]] = {
    "English": {
        "charge": """delivery, carriage, freight, handling, fee, charge, charges, tax,
            gratuity, gift wrap, gift wrapping, coupon, promo code, refund, adjustment,
            adjustments, rounding, bad debt, store credit, deposit, donation, custom amount,
            package protection, post and packing, placeholder""",
        "branded": "postage, shipping, surcharge, fees, discount",
        "alone": """tip, tips, manual entry, manual item, p p, vat, free sample, commission, misc,
            miscellaneous, custom item, custom sale, open item, none, null, undefined, unknown,
            unknown item, not set, no item, total, subtotal, driver tip, gst""",
        "shared": "manual, post, sample, samples, postage, shipping",
        "qualifier": """and, for, of, on, to, standard, express, expedited, priority, economy, free,
            flat, rate, next, same, day, days, overnight, first, second, class, saturday, tracked,
            ground, local, home, domestic, international, worldwide, europe, extra, additional,
            cost, costs, price, service, packing, packaging, processing, transaction, payment,
            bank, card, credit, cash, cod, admin, booking, restocking, late, small, minimum, rush,
            order, return, customs, import, sales, staff, loyalty, member, code, manual, adjust,
            stock, balance, bottle, bag, insurance, protection, upgrade, courier, carrier, setup,
            convenience, cancellation, by""",
    },
    "German": {
        "charge": """lieferung, fracht, gebuhr, gebuehr, gebuhren, gebuehren, zuschlag,
            aufschlag, pauschale, nachnahme, trinkgeld, geschenkverpackung, nachlass,
            skonto, gutschrift, korrektur, rundung, pfand, spende, kosten, platzhalter,
            porto und verpackung, versand und verpackung""",
        "branded": "versand, versandkosten, rabatt",
        "alone": "manuell, sonstiges, diverses, keine, keiner, unbekannt, mwst",
        "shared": "porto",
        "qualifier": """und, fur, per, porto, liefer, verpackung, bearbeitung, zahlung,
            kostenloser, kostenlose, inland, ausland, deutschland, paket, sperrgut, preis, mengen,
            mindermengen, flaschen, einweg, mehrweg, manuelle, versicherter""",
    },
    "French": {
        "charge": """frais, livraison, pourboire, emballage cadeau, paquet cadeau, remise,
            reduction, code promo, ajustement, arrondi, remboursement, montant personnalise""",
        "alone": "divers, aucun, aucune, inconnu, consigne, tva",
        "shared": "manuel",
        "qualifier": """de, d, du, et, a, en, port, envoi, expedition, dossier, gestion, paiement,
            bancaires, emballage, gratuite, offerte, domicile, point, relais, fidelite""",
    },
    "Spanish": {
        "charge": """envio, gastos, portes de envio, entrega, flete, recargo, comision, propina,
            envoltorio de regalo, envoltorio para regalo, envoltura de regalo, descuento, cupon,
            ajuste, redondeo, reembolso, donacion""",
        "alone": "varios, ninguno, ninguna, desconocido, iva",
        "shared": "portes",
        "qualifier": """y, por, contra, coste, costes, costo, cargo, tarifa, estandar, urgente,
            gratis, gratuito, domicilio, servicio, transporte, bancaria, bancarios, nacional""",
    },
    "Portuguese": {
        "charge": """frete, taxa, gorjeta, embrulho, embrulho para presente, embrulho de presente,
            embalagem para presente, embalagem de presente, desconto, cupom, cupao, acrescimo,
            arredondamento, doacao""",
        "alone": "diversos, nenhum, nenhuma, desconhecido",
        "qualifier": "e, custo, custos, despesas, portes, servico, expresso, padrao, internacional",
    },
    "Italian": {
        "charge": """spedizione, spese, consegna, contrassegno, commissione, commissioni, mancia,
            confezione regalo, pacchetto regalo, sconto, rettifica, arrotondamento, rimborso,
            donazione""",
        "alone": "varie, coperto, nessuno, nessuna, sconosciuto",
        "shared": "manuale",
        "qualifier": """di, costi, trasporto, imballo, gestione, bancarie, gratuita, espressa,
            codice""",
    },
    "Dutch": {
        "charge": """verzending, bezorging, toeslag, fooi, cadeauverpakking, inpakservice, korting,
            kortingscode, correctie, afronding, statiegeld, donatie""",
        "branded": "verzendkosten",
        "alone": "handmatig, diversen, overig, geen, onbekend, btw",
        "qualifier": """verzend, bezorg, administratie, transactie, betaal, rembours, inpak,
            standaard""",
    },
    "Carriers, marketplaces and currencies": {
        "qualifier": """dhl, dpd, gls, ups, usps, fedex, royal mail, colissimo, postnl, paypal,
            klarna, stripe, amazon, ebay, etsy, uk, us, eu, eur, usd, gbp, st, nd, route""",
    },
}

GOODS = frozenset({"bag", "bottle", "card", "return", "flaschen", "paket", "verpackung"})
"""Qualifiers that make a product if they come last: "Bag charge", but "Shipping bag"."""

EMPTY_CELLS = frozenset({"nan", "NaN", "N/A", "n/a"})
"""What programs write for nothing. These go by their exact spelling, as Nan is also a bread."""

NO_CATEGORY = """uncategorized, uncategorised, default, defaultcategory, all, general, other,
    others, service, services, unkategorisiert, allgemein, dienstleistung, dienstleistungen,
    nonclasse, autres, sincategoria, otros, servicios, semcategoria, outros, servicos,
    senzacategoria, altro, servizi, geencategorie, diensten"""
"""Categories, without their spaces, that say nothing of what is in them."""

VARYING_PRICE = """kg, kilo, g, lb, lbs, oz, loose, weighed, weight, metre, meter, lose, gewicht,
    vrac, poids, granel, peso, sfuso, sfusa, los, gift, giftcard, voucher, gutschein,
    geschenkgutschein, geschenkkarte, cadeau, regalo, presente, cadeaubon, cadeaukaart"""
"""A product with one of these in its name may well cost something else each time."""
