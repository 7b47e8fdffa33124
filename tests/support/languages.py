"""A stand-in for the catalogues that shows which text went through them, and in what language."""

import contextlib
import gettext
from unittest import mock

from markscheme import messages


class _Marking(gettext.NullTranslations):
    def __init__(self, code):
        super().__init__()
        self._code = code

    def gettext(self, message):
        return message if self._code == "en" else f"«{self._code} {message}»"

    def ngettext(self, singular, plural, count):
        return self.gettext(singular if count == 1 else plural)

    def pgettext(self, _sense, message):
        return self.gettext(message)


@contextlib.contextmanager
def marked():
    """Inside, each message comes out as `«fr English text»`."""
    with mock.patch.object(messages, "_catalogue", _Marking):
        yield
