"""Numbers as people and models write them, read exactly."""

import re
from decimal import Context, Decimal
from fractions import Fraction

import attrs

import markscheme as ms
from markscheme.messages import _, excerpt

_MOST_CHARACTERS = 100
_SCALES = {"k": 3, "thousand": 3, "million": 6, "bn": 9, "billion": 9, "trillion": 12}
_SPACERS = " \u00a0\u2009\u202f'’"
_NUMBER = re.compile(
    rf"""
    (?: (?<![A-Za-z\d%)°-]) (?P<minus>[-−–－]) (?:[$€£¥₹]\ ?)? )?   # not the dash in 3-5
    (?<![A-Za-z\d_])                                               # not the 12 in A12
    (?P<digits> (?: \d{{1,3}} (?:[{_SPACERS}]\d{{3}}(?!\d))++ | \d++ | (?<![\w.])\.\d++ )
                (?:[.,]\d++)*+ )
    (?: e(?P<exponent>[-−+]?\d++) )?
    (?P<odd>[¼-¾⅐-⅞⁰¹²³⁴-⁹⁻])?
    (?: \ ?(?P<scale>thousand|[mb]illion|trillion|bn|(?<!\ )(?-i:k))\b )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Tried in order, so 1,234 and 1.234 are read as in English. Each names its decimal mark.
_SPELLINGS = (
    (re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?"), "."),
    (re.compile(r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?"), ","),
)
_STATED = re.compile(
    r"(?:\banswer[*_\"]*(?: is\b[*_]*:?|:)[*_]*|^####(?= *[-−$]?[\d,.]+\s*$)|\\boxed\{)\s*(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_FLOAT_DIGITS = Context(prec=15)


@attrs.frozen
class Number:
    """`value` is None for digits that make no one number, such as 1.2.3."""

    value: Fraction | None
    text: str = attrs.field(eq=False)


def only_number(text: str) -> Fraction:
    """Read a text that is to hold one number. Raises `ValueError` with the cause."""
    found = _numbers_in(text)
    if len(found) == 1 and found[0].value is not None:
        return found[0].value
    if not found:
        raise ValueError(_("There is no number in it. Write one in digits, such as 1234.5."))
    listed = excerpt(" | ".join(number.text for number in found[:5]), 60)
    message = _("It can't be read as one number ({found}). Write one, such as 1234.5.")
    raise ValueError(message.format(found=listed))


def numbers_answered(answer: str, prompt: str) -> list[Number]:
    """Return the different numbers that an answer puts forward."""
    text = ms.strip_reasoning(answer)
    found = _numbers_in("\n".join(_STATED.findall(text))) or _numbers_in(text)
    if len(found) < 2:
        return found
    given = set(_numbers_in(prompt))
    return [number for number in found if number not in given] or found


def _numbers_in(text: str) -> list[Number]:
    spellings = {found[0]: found for found in _NUMBER.finditer(text.replace("{,}", ","))}
    return list(dict.fromkeys(Number(_value(found), found[0]) for found in spellings.values()))


def _value(found: re.Match[str]) -> Fraction | None:
    exponent = (found["exponent"] or "0").replace("−", "-")
    if found["odd"] or len(found[0]) > _MOST_CHARACTERS or abs(int(exponent)) > 999:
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
    return Fraction(number) * Fraction(10) ** power * (-1 if found["minus"] else 1)
