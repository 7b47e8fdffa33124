"""Which NLI model is used."""

from typing import ClassVar

import attrs
from attrs.validators import min_len, optional

import markscheme as ms

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"


@attrs.frozen(kw_only=True)
class MeaningSettings:
    """The `[meaning]` section. A scorer inherits these as options, which then come first."""

    reads_settings: ClassVar[tuple[str, ...]] = ("meaning",)
    file_options: ClassVar[tuple[str, ...]] = ("model",)

    model: str | None = attrs.field(default=None, validator=optional(min_len(1)))

    async def prepare(self, context: ms.Context) -> None:
        from .nli import nli_of

        await nli_of(context.kernel).load(self.model_name(context.kernel), context)

    def model_name(self, kernel: ms.Kernel) -> str:
        section = kernel.setting("meaning") or MeaningSettings()
        return self.model or section.model or DEFAULT_MODEL
