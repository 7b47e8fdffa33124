"""The `contains`, `regex` and `number` scorers."""

import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import attrs

import markscheme as ms
from markscheme.messages import _

from ._masked import negations, not_found, shown, without_digests

if TYPE_CHECKING:
    from fractions import Fraction

    from . import _numbers

_LINE_END = re.compile(r"\r\n?")
_MOST_READ_ON_THE_LOOP = 5000
_MOST_NUMBERS_SHOWN = 5
# Among more numbers than this, a right one may be luck.
_MOST_FOR_ANY = 5


@attrs.frozen(kw_only=True)
class Contains:
    """1 when `value`, or else the expected answer, occurs in the answer."""

    value: str | None = None
    ignore_case: bool = False

    @property
    def needs_expected(self) -> bool:
        return not (self.value or "").strip()

    async def score(self, case: ms.Case, answer: ms.Answer, context: ms.Context) -> ms.Score:
        written = case.expected.strip() if self.needs_expected else self.value or ""
        # The line break that ends a YAML block is not part of what was meant.
        wanted = context.kernel.mask(written.strip("\r\n"))
        quoted = shown(wanted, context)
        if self._comparable(wanted) in self._comparable(answer.text):
            return ms.Score(1.0, _("'{value}' is in the answer.").format(value=quoted))
        reason = _("'{value}' is not in the answer.").format(value=quoted)
        return not_found(reason, self, case, answer, context)

    def _comparable(self, text: str) -> str:
        text = unicodedata.normalize("NFC", _LINE_END.sub("\n", text))
        return text.casefold() if self.ignore_case else text


def _check_pattern(source: str, ignore_case: bool) -> None:
    from .._plumbing.patterns import compile_pattern, fits_any_text

    if fits_any_text(compile_pattern(source, ignore_case)):
        raise ValueError(_("The pattern is found in any answer. Look for a stray |, * or ?."))


@attrs.frozen(kw_only=True)
class Regex:
    """1 when the regular expression `pattern`, or else the expected answer, is found."""

    pattern: str | None = attrs.field(default=None)
    ignore_case: bool = False

    @pattern.validator
    def _is_usable(self, field: Any, pattern: str | None) -> None:
        if pattern == "":
            raise ValueError(_("The pattern is empty. Write one, or leave the key out."))
        if pattern is not None:
            _check_pattern(pattern, self.ignore_case)

    @property
    def needs_expected(self) -> bool:
        return self.pattern is None

    def validate(self, case: ms.Case) -> Iterator[ms.Problem]:
        if self.needs_expected and (source := case.expected.strip()):
            try:
                _check_pattern(source, self.ignore_case)
            except ValueError as error:
                message = _("'regex' takes the expected answer as its pattern.")
                yield ms.Problem(message, str(error), field="expected")

    async def score(self, case: ms.Case, answer: ms.Answer, context: ms.Context) -> ms.Score:
        from .._plumbing.patterns import compile_pattern, find

        source = self.pattern or case.expected.strip()
        if without_digests(source) != source:  # the placeholder would be a set of characters
            message = _("The expected answer holds a secret, so it can't be a pattern.")
            raise ms.AttemptError("masked", message + " " + _("Use 'contains'."))
        pattern = compile_pattern(source, self.ignore_case)
        found = await find(pattern, without_digests(answer.text), context)
        quoted = shown(source, context)
        if found:
            reason = _("/{pattern}/ is found in the answer: '{text}'.")
            return ms.Score(1.0, reason.format(pattern=quoted, text=shown(found[0], context)))
        reason = _("/{pattern}/ is not found in the answer.").format(pattern=quoted)
        return not_found(reason, self, case, answer, context)


def _read(written: object) -> "Fraction":
    from ._numbers import only_number

    return only_number(str(written))


@attrs.frozen(kw_only=True)
class Number:
    """1 when the answer's number is within `tolerance` (0.5, or 5%) of `value` or the expected."""

    value: int | float | str | None = attrs.field(default=None)
    tolerance: float | str = attrs.field(default=0)
    pick: Literal["first", "last", "any"] | None = None

    @value.validator
    @tolerance.validator
    def _is_number(self, field: Any, written: object) -> None:
        try:
            if written is not None and _read(written) < 0 and field.name == "tolerance":
                raise ValueError(_("It is below 0. Write a distance, such as 0.5 or 5%."))
        except ValueError as error:
            raise ValueError(f"{field.name}: {error}") from None

    @property
    def needs_expected(self) -> bool:
        return self.value is None

    def validate(self, case: ms.Case) -> Iterator[ms.Problem]:
        if self.needs_expected and case.expected.strip():
            try:
                _read(case.expected)
            except ValueError as error:
                message = _("'number' needs one number as the expected answer.")
                yield ms.Problem(message, str(error), field="expected")

    async def score(self, case: ms.Case, answer: ms.Answer, context: ms.Context) -> ms.Score:
        if len(answer.text) + len(case.prompt) > _MOST_READ_ON_THE_LOOP:
            return await context.call(self._compare, case, answer, context)
        return self._compare(case, answer, context)

    def _compare(self, case: ms.Case, answer: ms.Answer, context: ms.Context) -> ms.Score:
        from ._answered import mentioned, put_forward
        from ._numbers import numbers_in

        text = without_digests(answer.text)
        written = case.expected.strip() if self.value is None else str(self.value)
        unit = numbers_in(written)[0].unit
        if not (readings := put_forward(text, case.prompt, unit, self.pick)):
            return not_found(_("The answer has no number."), self, case, answer, context)
        wanted, tolerance = _read(written), _read(self.tolerance)
        target = shown(f"{written} ± {self.tolerance}" if tolerance else written, context)
        if "%" in str(self.tolerance):
            tolerance *= abs(wanted) / 100

        def is_near(number: "_numbers.Number") -> bool:
            return number.value is not None and abs(number.value - wanted) <= tolerance

        def said(reason: str, numbers: "list[_numbers.Number]") -> str:
            texts = [number.text for number in dict.fromkeys(numbers)]
            listed = texts[:_MOST_NUMBERS_SHOWN] + ["…"] * (len(texts) > _MOST_NUMBERS_SHOWN)
            return reason.format(numbers=shown("; ".join(listed), context), target=target)

        numbers = [number for reading in readings for number in reading]
        right = next((reading for reading in readings if all(map(is_near, reading))), None)
        if right and (self.pick != "any" or len(set(numbers)) <= _MOST_FOR_ANY):
            return ms.Score(1.0, said(_("The answer gives {numbers}, which is {target}."), right))
        if len(set(numbers)) == 1:
            reason = _("The answer gives {numbers}, which is not {target}.")
        else:
            reason = _("The answer gives several numbers ({numbers}), and not all are {target}.")
        if not any(map(is_near, everything := mentioned(text))):
            return not_found(said(reason, numbers), self, case, answer, context)
        if (negated := negations(self, case, context)) == {False}:
            return ms.Score(0.0, f"{said(reason, numbers)} {self._remedy}")
        # Negated, "it may not be the answer's number" would become "it is not there".
        among = said(_("{target} is among the answer's numbers ({numbers})."), everything)
        if negated == {True}:
            return ms.Score(1.0, among)
        raise ms.AttemptError("ambiguous", f"{among} {self._remedy}")

    @property
    def _remedy(self) -> str:
        if self.pick:
            return _("Have the agent give one number after 'Answer:'.")
        return _(
            "To say which one counts, give the expected number its unit, set pick to first, last "
            "or any, or have the agent end with 'Answer:' and the number."
        )


@ms.hookimpl
def markscheme_scorers() -> dict[str, type]:
    return {"contains": Contains, "regex": Regex, "number": Number}
