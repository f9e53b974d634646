"""Steps in words, for `curate steps` and the docs."""

import inspect
import json
import re

from curator_core.modules.base import Module
from curator_core.recipe.settings import REQUIRED, Setting, settings_of

_SHARED_SETTINGS = ("text_field", "score_field")


def purpose_of(step: type[Module]) -> str:
    return " ".join((inspect.getdoc(step) or "").partition("\n\n")[0].split())


def spell_default(setting: Setting) -> str:
    return "required" if setting.default is REQUIRED else json.dumps(setting.default, default=str, ensure_ascii=False)


def spell_type(setting: Setting) -> str:
    spelled = setting.annotation.__name__ if type(setting.annotation) is type else str(setting.annotation)
    return ("file: " if setting.file else "") + re.sub(r"\b(typing|collections\.abc|pathlib)\.", "", spelled)


def spell_settings(step: type[Module]) -> str:
    """The settings on one line, without those that every filter and modifier has."""
    return ", ".join(
        name if setting.default is REQUIRED else f"{name}={spell_default(setting)}"
        for name, setting in settings_of(step).items()
        if name not in _SHARED_SETTINGS
    )
