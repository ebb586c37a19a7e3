"""The words and signs by which a price, a status or a date that matters is known."""

import re


def any_of(words: str) -> re.Pattern[str]:
    """Whole words, in any case. An underscore ends a word, as it does in a JSON key."""
    return re.compile(rf"(?<![a-z])(?:{words})(?![a-z])", re.IGNORECASE)


MONEY = re.compile(
    r"[$€£¥₹₩₽₺₪₫฿₴₦₿¢円元원]|(?<![A-Za-z])(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|INR|BRL|MXN|CNY"
    r"|ZAR|BTC|kr|zł|Kč|Rs|[Dd]ollars?|[Ee]uros?|[Pp]ounds?|[Cc]ents?)(?![A-Za-z])"
)
PRICE = any_of(
    "prices?|pricing|costs?|fees?|fares?|rates?|total|bids?|amount|balance|salary|rent|discount|preis|prix"
    "|precio|prezzo|preço|prijs|価格|价格|цена|cena|pris|fiyat|가격|السعر"
)
STATUS = any_of(
    "status|operational|outages?|degraded|incidents?|down|up|offline|maintenance|resolved|investigating|errors?"
    "|fail(?:ed|ing|ures?)|passing|ok|(?:un)?healthy|delay(?:ed|s)?|cancell?ed|open|closed|pending|approved"
    "|rejected|stock|sold|(?:un)?available|availability|left|remaining|seats?|tickets?|places|slots?|waitlist"
    "|cart|basket|buy|ausverkauft|verfügbar|épuisé|disponible|agotado|在庫|売り切れ"
    "|lager|lieferbar|plätze|störung|entradas|plazas|quedan|esaurito|disponibil[ei]|posti|estoque|esgotado|voorraad"
    "|наличии|осталось|残り|库存|재고|متوفر"
)
EVENT = any_of(
    "deadline|due|clos(?:es?|ing)|opens?|opening|starts?|begins?|ends?|expires?|expiry|until|next|scheduled"
    "|departs?|departure|arriv(?:es?|al)|deliver(?:y|ed)|ships?|eta|effective|releases?d?|published|launch"
    "|meeting|event|version|build|issue|edition|episode|appointment|backup|deploy(?:ed|ment)?"
    "|frist|termin|beginn|abfahrt|lieferung|départ|livraison|échéance|salida|entrega|plazo|отправление|доставка"
    "|開催日?|締切|発売日?|截止"
)


def matters(text: str) -> bool:
    """Whether it may hold a price, a status or an appointment, none of which is ever learned away."""
    return any(pattern.search(text) for pattern in (MONEY, PRICE, STATUS, EVENT))


def stems(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return {word.removesuffix("s") for word in words if word != "s"}


FILLER = stems(
    "the a an of on in for and or to at by with is are it its this that only just page section part area block "
    "box list me my our what when if tell say changed changes"
)
