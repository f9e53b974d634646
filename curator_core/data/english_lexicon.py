"""The classes of characters, and the exceptions, by which `kernels.english_tokens` splits words."""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate, product
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from curator_core.data.characters import class_table
from curator_core.kernels import english_tokens as rules
from curator_core.kernels.characters import TABLE_SIZE
from curator_core.kernels.jit import Ints

_MARKS = r"…,:;!?¿؟¡()\[\]{}<>_#*&。？！，、；：～·।،۔؛٪"
_QUOTES = r"'\"”“`‘´’‚,„»«「」『』（）〔〕【】《》\u3008\u3009\u2329\u232a⟦⟧"
_CURRENCIES = r"$£¥฿﷼\u20a0-\u20bf"
_ICONS = r"\p{So}"
# Whole blocks of the scripts without case count as letters, their punctuation included.
_UNCASED = (
    r"\u0591-\u05f4\u0620-\u064a\u066e-\u06d5\u06e5-\u06ff\u0750-\u077f\u0900-\u09ff\u0b80-\u0cff\u0d80-\u0dff"
    r"\u1100-\u137f\u2e80-\u30ff\u3200-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\ufb1d-\ufd3d\ufe30-\ufe4f"
    r"\ufe70-\ufefc\U00020000-\U0002fa1f"
)
_CASED = r"[\p{Latin}\p{Cyrillic}Ά-ώ]"
_LOWER = rf"[\p{{Ll}}&&{_CASED}]{_UNCASED}"
_CLASSES = {
    rules.OPENS: f"§%=—–{_MARKS}{_QUOTES}{_CURRENCIES}{_ICONS}",
    rules.CLOSES: f"—–{_MARKS}{_QUOTES}{_ICONS}",
    rules.SPLITS: f"…{_ICONS}",
    rules.BEFORE_STOP: rf"0-9%²\-+|{_LOWER}{_MARKS}{_QUOTES}",
    rules.LOWER: _LOWER,
    rules.UPPER: rf"[\p{{Lu}}&&{_CASED}]{_UNCASED}",
    rules.DIGIT: "0-9",
    rules.QUOTE: _QUOTES,
    rules.HYPHEN: r"\-–—~",
    rules.CURRENCY: _CURRENCIES,
    rules.HOST: r"A-Za-z0-9_\-\u00a1-\uffff",
    rules.SCHEME: r"\p{L}\p{N}_+\-.",
    rules.PLAIN: r"\p{L}",
}

_LENGTHS = "km m dm cm mm км м дм см мм"
_UNITS = (
    "ha µm nm yd in ft нм kg g mg µg t lb oz кг г мг m/s km/h kmh mph м/с км/ч hPa Pa mbar кПа Па мбар "
    "kb KB mb MB gb GB tb TB K M G T Кб КБ кб Мб МБ мб Гб ГБ гб Тб ТБ % US$ C$ A$"
)
_ABBREVIATIONS = (
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mr Mrs Ms Messrs Dr Prof Ph.D Jr St Mt Adm Gen Gov Rep Rev Sen "
    "Bros Co co Corp Inc Ltd a.m p.m e.g E.g E.G i.e I.e I.E vs v.s Ak Ala Ariz Ark Calif Colo Conn D.C Del Fla Ga Ia "
    "Id Ill Ind Kan Kans Ky La Mass Md Mich Minn Miss Mo Mont N.C N.D N.H N.J N.M N.Y Neb Nebr Nev Okla Ore Pa S.C "
    "Tenn Va Wash Wis ä ö ü"
)
_WHOLE = r"and/or w/o C++ <space> \n \t '' 's 'S ‘s ‘S 'd 're 'll 'em 'bout 'nuff 'cause 'Cause 'cos 'coz 'cuz"
_EMOTICONS = (
    ":) :)) :))) :( :(( :((( :-) :-)) :-( :-(( ;) ;-) :D :-D ;D ;-D :P :-P :p :-p :O :-O :o :-o :X :-X :x :-x :/ :-/ "
    ":| :-| :* :-* :] :-] :} :> :0 :1 :3 :-3 :o) :() :') :'( (: (; (= (-: ): )-: [: [= ]= =) =( =D =/ =] =[ =| =3 8) "
    "8-) <3 <33 <333 </3 >:( >.< >.> <.< ^_^ ^__^ (^_^) -_- -__- ._. @_@ ;_; o.O O.o ¯\\(ツ)/¯"
)
# Each line: the first words, then the endings that any of them takes. `|` marks a cut.
_CONTRACTIONS = (
    ("i", "'m 'm|a"),
    ("i you he she it we they who what when where why how there that this these those", "'ll 'll|'ve 'd 'd|'ve"),
    ("i you we they who what when where why how there these those could might must should would not", "'ve"),
    ("you we they who what when where why how there these those", "'re"),
    ("he she it who what when where why how there that this", "'s"),
    ("ca could do does did had may might must need ought sha should wo would", "n't n't|'ve"),
    ("ai are is was were have has dare", "n't"),
)
_NOT_CONTRACTIONS = {"ill", "its", "hell", "shell", "shed", "were", "well", "whore"}
_COLLOQUIAL = "can|not gon|na got|ta let|'s c'm|on y'|all y|all doin' goin' havin' lovin' nothin' somethin' ol'"


def _exceptions() -> Iterator[str]:
    yield from (f"{short}." for short in [*_ABBREVIATIONS.split(), *ascii_lowercase])
    yield from [*_WHOLE.split(), *_EMOTICONS.replace("|", "\0").split()]
    yield from (f"{hour}|{half}" for hour, half in product(range(1, 13), ("am", "pm", "a.m.", "p.m.")))
    yield from (f"°|{scale}|." for scale in "CFKcfk")
    spoken = _COLLOQUIAL.split()
    for heads, endings in _CONTRACTIONS:
        for head, ending in product(heads.split(), endings.split()):
            spoken.append(f"{head}|{ending}")
            if head + ending.replace("'", "") not in _NOT_CONTRACTIONS:
                spoken.append(spoken[-1].replace("'", ""))
    yield from (form for entry in spoken for form in (entry, entry.capitalize()))


@cache
def character_flags() -> NDArray[np.uint16]:
    flags = np.zeros(TABLE_SIZE, np.uint16)
    for flag, members in _CLASSES.items():
        flags[class_table.__wrapped__(f"[{members}]")] |= flag
    return flags


@cache
def lexicon() -> Ints:
    """A hash table, as keys and entries in turn."""
    units = [*_UNITS.split(), *(unit + power for unit, power in product(_LENGTHS.split(), ("", "²", "³")))]
    entries = dict.fromkeys(units, rules.UNIT)
    for exception, apostrophe in product(_exceptions(), "'’"):
        parts = exception.replace("'", apostrophe).split("|")
        cuts = sum(rules.FIRST_CUT << place for place in accumulate(map(len, parts[:-1])))
        spelling = "".join(parts).replace("\0", "|")
        entries[spelling] = entries.get(spelling, 0) | rules.EXCEPTION | cuts
    table = np.zeros(((1 << rules.LEXICON_BITS) + len(entries), 2), np.uint64)
    for spelling, entry in entries.items():
        key = 1
        for character in spelling:
            key = (key + ord(character)) * rules.HASH_FACTOR % 2**64
        slot = key >> (64 - rules.LEXICON_BITS)
        while table[slot, 0]:
            slot += 1
        table[slot] = np.array([key, entry], np.uint64)
    return table.view(np.int64).ravel()
