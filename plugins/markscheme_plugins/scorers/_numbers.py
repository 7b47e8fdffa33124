"""Numbers as people and models write them, read exactly."""

import re
from decimal import Context, Decimal
from fractions import Fraction

import attrs

from markscheme.messages import _, excerpt

_MOST_CHARACTERS = 100
_SCALES = {
    **dict.fromkeys(("k", "thousand"), 3),
    **dict.fromkeys(("m", "mm", "mn", "million"), 6),
    **dict.fromkeys(("b", "bn", "billion"), 9),
    **dict.fromkeys(("t", "tn", "trillion"), 12),
}
_SIGNS = {
    **dict.fromkeys(("usd", "dollar"), "$"),
    **dict.fromkeys(("eur", "euro"), "€"),
    **dict.fromkeys(("jpy", "yen"), "¥"),
    **dict.fromkeys(("inr", "rupee"), "₹"),
    "gbp": "£",
    "percent": "%",
}
CURRENCIES = set("$€£¥₹")
# Words that follow a number without saying what it counts.
_NO_UNIT = re.compile(
    "a|after|again|all|also|altogether|an|and|are|as|at|because|before|but|by|could|each|exactly|"
    "for|from|here|i|if|in|instead|is|it|maybe|might|now|of|on|only|or|overall|per|perhaps|plus|"
    "possibly|probably|since|so|that|the|then|though|to|today|too|total|was|were|when|which|"
    "will|with|would",
    re.IGNORECASE,
)
_SPACERS = " \u00a0\u2009\u202f'’"
_NUMBER = re.compile(
    rf"""
    (?P<label> (?:\b(?:order|invoice|ticket)\ \#? | \#) (?=\d) )?
    (?P<number>
    (?: (?<![A-Za-z\d%)°-]) (?P<minus>[-−–－]) )?                   # not the dash in 3-5
    (?: (?P<currency>[$€£¥₹]|\b(?:USD|EUR|GBP|JPY|INR)(?=\ )) \ ? (?P<late_minus>[-−–－])? )?
    (?<![A-Za-z\d_])                                               # not the 12 in A12
    (?P<digits> (?: \d{{1,3}} (?:[{_SPACERS}]\d{{3}}(?!\d))++ | \d++ | (?<![\w.])\.\d++ )
                (?:[.,]\d++)*+ )
    (?: e(?P<exponent>[-−+]?\d++) )?
    (?P<odd>[¼-¾⅐-⅞⁰¹²³⁴-⁹⁻])?
    (?: \ ?(?P<scale> thousand|[mb]illion|trillion|bn|(?<!\ )(?-i:[kM])
                      | (?(currency) (?:(?<!\ )(?:m[mn]?|tn?|[kb])|(?-i:[KMB])) | (?!) ) )\b )?
    )
    (?: \ ?(?P<sign>[%°]|[$€£¥₹](?!\ ?\d)) | (?=[\ -]?(?P<word>[^\W\d_]{{1,30}})\b) )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Tried in order, so 1,234 and 1.234 are read as in English. Each names its decimal mark.
_SPELLINGS = (
    (re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?"), "."),
    (re.compile(r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?"), ","),
)
_FLOAT_DIGITS = Context(prec=15)


@attrs.frozen
class Number:
    """`value` is None for digits that make no one number, such as 1.2.3.

    `unit` is what it counts, if the text says so. `start` and `end` take that in.
    """

    value: Fraction | None
    text: str = attrs.field(eq=False)
    unit: str = attrs.field(eq=False)
    start: int = attrs.field(eq=False)
    end: int = attrs.field(eq=False)


def only_number(text: str) -> Fraction:
    """Read a text that is to hold one number. Raises `ValueError` with the cause."""
    found = list(dict.fromkeys(numbers_in(text.replace("{,}", ","))))
    if len(found) == 1 and found[0].value is not None:
        return found[0].value
    if not found:
        raise ValueError(_("There is no number in it. Write one in digits, such as 1234.5."))
    listed = excerpt(" | ".join(number.text for number in found[:5]), 60)
    message = _("It can't be read as one number ({found}). Write one, such as 1234.5.")
    raise ValueError(message.format(found=listed))


def numbers_in(text: str) -> list[Number]:
    numbers, values = [], dict[str, Fraction | None]()
    for found in _NUMBER.finditer(text):
        if (written := found["number"]) not in values:
            values[written] = _value(found)
        mark, end = found["currency"] or found["sign"], found.end()
        if not mark and (word := found["word"]) and not _NO_UNIT.fullmatch(word):
            mark, end = word, found.end("word")
        unit = unit_named(mark or ("#" if found["label"] else ""))
        numbers.append(Number(values[written], written, unit, found.start(), end))
    return numbers


def unit_named(written: str) -> str:
    """Return one name for `Days` and `day`, or for `USD`, `dollars` and `$`."""
    name = written.lower().removesuffix("s") or written
    return _SIGNS.get(name, name)


def _value(found: re.Match[str]) -> Fraction | None:
    exponent = (found["exponent"] or "0").replace("−", "-")
    if found["odd"] or len(found["number"]) > _MOST_CHARACTERS or abs(int(exponent)) > 999:
        return None
    digits = "".join(character for character in found["digits"] if character not in _SPACERS)
    mark = next((mark for spelling, mark in _SPELLINGS if spelling.fullmatch(digits)), None)
    if mark is None:
        return None
    whole, _mark, decimals = digits.partition(mark)
    number = Decimal(f"{re.sub('[.,]', '', whole)}.{decimals}")
    if len(decimals) > 10 and len(number.as_tuple().digits) in (16, 17):
        number = _FLOAT_DIGITS.plus(number)  # a printed float, such as 0.30000000000000004
    power = int(exponent) + _SCALES.get((found["scale"] or "").lower(), 0)
    sign = -1 if found["minus"] or found["late_minus"] else 1
    return Fraction(number) * Fraction(10) ** power * sign
