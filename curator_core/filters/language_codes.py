"""Finding a language among a model's labels, whichever ISO 639 code each uses."""

from functools import cache
from typing import NamedTuple

from curator_core.errors import unknown


class _Tag(NamedTuple):
    language: str | None = None
    """The shortest code."""
    usual: str | None = None
    """The code that usually stands for it: `zh` for Mandarin, but not for Cantonese."""
    group: str | None = None
    """Its macrolanguage: `no` for both forms of Norwegian."""
    script: str | None = None
    variety_of: str | None = None
    """The language whose form in one country it is: `sw` for Congo Swahili. It does not stand for that language."""


@cache
def labels_for(language: str, labels: tuple[str, ...]) -> list[int]:
    """The positions of the closest labels: `zh` finds `cmn_Hani`, `sr` both its scripts, and `eng_Latn` finds `en`."""
    if language in labels:
        return [labels.index(language)]
    wanted = _parsed(language)
    tags = {
        index: tag
        for index, tag in enumerate(map(_parsed, labels))
        if wanted.language and (wanted.script == tag.script or None in (wanted.script, tag.script))
    }
    for mine, theirs in ("language", "language"), ("usual", "usual"), ("language", "group"), ("variety_of", "language"):
        if found := [index for index, tag in tags.items() if getattr(wanted, mine) == getattr(tag, theirs) is not None]:
            return found
    raise unknown("language for this model:", language, labels)


@cache
def _parsed(tag: str) -> _Tag:
    from langcodes import Language
    from langcodes.data_dicts import MACROLANGUAGES

    try:
        parsed, written = Language.get(tag), Language.get(tag, normalize=False)
    except ValueError:
        return _Tag()
    if parsed.territory and not written.territory:
        return _Tag(written.language, written.language, parsed.language, parsed.script, parsed.language)
    usual = parsed.prefer_macrolanguage().language
    return _Tag(parsed.language, usual, MACROLANGUAGES.get(parsed.language or ""), parsed.script)
