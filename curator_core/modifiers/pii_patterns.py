"""What counts as personal data, and where a column has it.

Patterns run on UTF-8 bytes, within the stretches that a kernel suspects. The stretch or the pattern has a bounded
length, or the pattern can't fail after a long run, so the search takes linear time.
"""

import re
import struct
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.texts import Texts
from curator_core.kernels import pii_suspects as suspects
from curator_core.kernels.jit import Ints

Kind = Literal["email", "ip_address", "phone", "card", "iban", "api_key"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Match = re.Match[bytes]

# Latin, Greek and Cyrillic. In Chinese an address may follow a word without a space.
_LETTER = r"(?:[A-Za-z]|[\xc3-\xd6][\x80-\xbf])"
_ALNUM = r"(?:[A-Za-z0-9]|[\xc3-\xd6][\x80-\xbf])"
_SPACE = r"(?:[ ]|\xc2\xa0|\xe2\x80[\x89\xaf])"
_DASH = r"(?:-|\xe2\x80[\x90-\x93])"
_GAP = rf"(?:{_SPACE}?(?:{_DASH}|[./]){_SPACE}?|{_SPACE})"
_START = r"(?<![0-9])(?<![0-9][.-])"
_END = r"(?![.-]?[0-9])"

_EMAIL = rf"""
    {_ALNUM} (?: {_ALNUM}++ | [_%+-]++ | [.'](?![.']) )*+
    @ (?: (?:{_ALNUM}|-){{1,63}}+ \. ){{1,8}} (?: xn--[a-z0-9-]{{2,59}} | {_LETTER}{{2,24}}+ )
"""
_IPV4 = r"(?<![0-9A-Za-z])(?<![0-9]\.) [0-9]{1,3} (?:\.[0-9]{1,3}){3} (?![0-9A-Za-z]|\.[0-9])"
_IPV6 = r"(?<![0-9A-Za-z])(?<![0-9A-Fa-f]{4}:) [23][0-9A-Fa-f]{3} (?:::?[0-9A-Fa-f]{1,4}){1,7} (?:::)? (?![0-9A-Za-z])"
_NORTH_AMERICAN = rf"""
    (?: \+1{_GAP}? | {_START} (?:1{_GAP}?)? | (?=\() )
    (?: \([2-9][0-9]{{2}}\) {_GAP}? [0-9]{{3}} {_GAP}?
      | [2-9][0-9]{{2}} (?: {_GAP} [0-9]{{3}} {_DASH} | \.[0-9]{{3}}\. | {_SPACE} [2-9][0-9]{{2}} {_SPACE} ) )
    [0-9]{{4}} {_END}
"""
_INTERNATIONAL = rf"""
    (?<![0-9]) (?: \(\+ | \+[ ]? | (?<![0-9])(?<![0-9][ .,/-]) 00 (?=[0-9]{{1,3}}[ (-]) ) [1-9]
    (?: (?: {_GAP}?\( | \){_GAP}? | {_GAP} )? [0-9] ){{8,14}} (?![0-9])
"""
_NATIONAL = rf"""
    (?: \(0[1-9][0-9]{{0,3}}\) {_GAP}? | {_START} (?<![0-9][/:])(?<![A-Za-z]) 0[1-9][0-9]{{0,3}} {_GAP} )
    [0-9]{{2}} (?: {_GAP}?[0-9] ){{3,7}} (?![0-9:]|[.,-][0-9])
"""
_INTRODUCED = rf"(?<![0-9])(?<![0-9][ ./-]) \(? [0-9] (?: (?: \){_GAP}? | {_GAP} )? [0-9] ){{6,14}} {_END}"
_CARD = rf"""
    (?<![0-9A-Za-z])(?<![0-9]\.) [2-6][0-9]{{3}}
    (?: [0-9]{{9,15}} | (?P<gap>{_SPACE}|{_DASH}|\.) (?: [0-9]{{6}}(?P=gap)[0-9]{{4,5}}
                                                       | [0-9]{{4}}(?P=gap)[0-9]{{4}}(?P=gap)[0-9]{{3,4}} ) )
    (?![0-9A-Za-z])
"""
_LONG_CARD = rf"(?<![0-9A-Za-z]) [46][0-9]{{3}} (?:(?:{_SPACE}|{_DASH})[0-9]{{4}}){{3}} [ -][0-9]{{3}} (?![0-9A-Za-z])"
_API_KEY = r"""
    (?<![0-9A-Za-z])
    (?: sk-(?:proj|ant|svcacct|admin|or)-[\w-]{20,}+ | sk-[0-9A-Za-z]{20,}+   # OpenAI, Anthropic and others
      | [sr]k_(?:live|test)_[0-9A-Za-z]{16,}+ | whsec_[0-9A-Za-z]{24,}+       # Stripe
      | gh[pousr]_[0-9A-Za-z]{30,}+ | github_pat_\w{22,}+ | glpat-[\w-]{20,}+ # GitHub, GitLab
      | A[KS]IA[0-9A-Z]{16}(?![0-9A-Za-z])                                    # AWS
      | AIza[\w-]{30,}+ | ya29\.[\w-]{20,}+ | GOCSPX-[\w-]{20,}+              # Google
      | (?:xox[abeprs]|xapp)-[0-9][0-9A-Za-z-]{14,}+                          # Slack
      | (?:hf|npm|gsk|shpat|dop_v1)_[0-9A-Za-z]{30,}+ | pypi-AgE[\w-]{40,}+
      | SG\.[\w-]{22}\.[\w-]{43}                                              # SendGrid
      | (?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+ )                      # JSON Web Tokens
"""
# Lines of base 64, also where a log spells line breaks as \n, and with or without the closing label.
_PRIVATE_KEY = r"""
    -----BEGIN[ ][A-Z ]{0,20}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
    (?: (?:[^-]|-(?!----)){0,16384}+ -----END[ A-Z]{1,40}----- | (?: (?:\s|\\[rn]){1,9}+ [0-9A-Za-z+/=]{16,}+ )++ )
"""
_AWS_SECRET = r"(?i:aws_secret_access_key) [\"']? \s{0,8} [=:] \s{0,8} [\"']? (?P<value>[0-9A-Za-z+/]{40})"

_DATE = re.compile(rb"[0-9]{1,2}([ ./-])[0-9]{1,2}\1(?:19|20)[0-9]{2}\b|[0-9]{2}([./-])[0-9]{2}\2[0-9]{2}(?: |$)")
_YEAR = re.compile(rb"(?:19|20)[0-9]{2}(?:-[01][0-9]-[0-3][0-9]|.{1,3}(?:19|20)[0-9]{2}$)|[0-9]{2}[./](?:19|20)..\D")
_DECIMAL = re.compile(rb"\+ ?[0-9]+\.[0-9]+|\+ ?[0-9]{1,3}(?:[ .][0-9]{3})*[ .]000")
_PHONE_WORDS = set(
    "tel tél phone telephone téléphone telefon telefono teléfono fax mobile cell call whatsapp".encode().split()
)
_PHONE_HINT = r"(?i)tel|t\xc3\xa9l|phone|fax|mobile|cell|call|whatsapp"
_BEFORE = 32
_VERSION_WORDS = set(b"version ver v section release build firmware".split())
_FILLERS = set(b"number no me us at on is".split())
_WORD_BREAKS = bytes.maketrans(b".:#=,(\"'\xc2\xa0", b" " * 10)
_IMAGE = re.compile(rb"@[0-9.]+x[^@]*\.(?:png|jpe?g|gif|webp|svg|avif)$")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_NOT_ALNUM = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())
# Visa; Mastercard and Mir; American Express; Diners Club; JCB; Discover, UnionPay and Maestro.
_ISSUED = re.compile(rb"4.{12}(?:...){0,2}|(?:5.|2[2-7]).{14}|3[47].{13}|3[0689].{12}|35.{14}|6.{15}|62.{15,17}")
_IBAN_COUNTRIES = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_IBAN = "|".join(
    rf"(?i:{countries.replace(' ', '|')}) [0-9]{{2}} (?:(?:{_SPACE}|-)?[0-9A-Za-z]){{{length - 4}}} (?![0-9A-Za-z])"
    for length, countries in _IBAN_COUNTRIES.items()
)


def _word_before(match: Match) -> bytes:
    words = bytes(match.string[max(match.start() - _BEFORE, 0) : match.start()]).translate(_WORD_BREAKS).lower().split()
    while words and words[-1] in _FILLERS:
        words.pop()
    return words[-1] if words else b""


def _is_public_address(match: Match) -> bool:
    try:
        address = ip_address(match[0].decode())
    except ValueError:
        return False
    return address.is_global and not address.is_multicast and _word_before(match) not in _VERSION_WORDS


def _is_not_amount(match: Match) -> bool:
    return not _DECIMAL.fullmatch(match[0])


def _digits(count: int) -> str:
    return rf"(\d\D*){{{count}}}"


def _is_date(number: bytes) -> bool:
    return bool(_DATE.match(number) or _YEAR.match(number))


def _is_national_number(match: Match) -> bool:
    digits = match[0].translate(None, _NOT_DIGITS)
    return 10 <= len(digits) <= 12 and not _is_date(match[0])


def _is_introduced_number(match: Match) -> bool:
    return _word_before(match) in _PHONE_WORDS and not _is_date(match[0]) and match[0].count(b".") != 3


def _is_card(match: Match) -> bool:
    """Luhn's checksum, on a number of a length that its issuer uses."""
    digits = match[0].translate(None, _NOT_DIGITS)
    doubled = digits[-2::-2].translate(bytes.maketrans(b"0123456789", b"0246813579"))
    return bool(_ISSUED.fullmatch(digits)) and (sum(digits[::-2]) + sum(doubled) - 48 * len(digits)) % 10 == 0


def _is_iban(match: Match) -> bool:
    code = match[0].translate(None, _NOT_ALNUM).decode()
    return int("".join(str(int(character, 36)) for character in code[4:] + code[:4])) % 97 == 1


@dataclass(frozen=True)
class _Detector:
    kind: Kind
    shape: int
    source: str
    confirm: Callable[[Match], bool] | None = None
    reach: int | None = 2
    """How far past a stretch the pattern looks. None: it begins where the stretch does, and goes on as it likes."""

    hint: str = ""
    """An RE2 pattern that a stretch, with the `context` before it, must have. Arrow tests it on all of them at once."""
    context: int = 0

    def find(self, texts: Texts, stretches: Ints) -> Iterator[tuple[int, int, int, int]]:
        if self.hint:
            origins = texts.starts[stretches[:, 0]]
            parts = Texts(
                texts.data, origins + np.maximum(stretches[:, 1] - self.context, 0), origins + stretches[:, 2]
            )
            # A stretch may begin within a character.
            hinted = pc.match_substring_regex(parts.to_arrow().view(pa.large_binary()), self.hint)
            stretches = stretches[hinted.to_numpy(zero_copy_only=False)]
        data, starts, ends = texts.data.data, texts.starts.tolist(), texts.ends.tolist()
        pattern, kind = re.compile(self.source.encode(), re.VERBOSE), KINDS.index(self.kind)
        search = pattern.match if self.reach is None else pattern.search
        for row, start, end in struct.iter_unpack("3q", stretches.tobytes()):
            document = data[starts[row] : ends[row]]
            limit = sys.maxsize if self.reach is None else end + self.reach
            while start < end and (match := search(document, start, limit)):
                if self.confirm is None or self.confirm(match):
                    yield row, *match.span("value" if match.lastgroup == "value" else 0), kind
                    start = match.end()
                else:
                    start = match.start() + 1


_DETECTORS = [
    _Detector("email", suspects.ADDRESS, _EMAIL, lambda match: not _IMAGE.search(match[0])),
    _Detector("card", suspects.NUMBER, _CARD, _is_card, hint=_digits(13)),
    _Detector("card", suspects.NUMBER, _LONG_CARD, _is_card, hint=_digits(13)),
    _Detector("ip_address", suspects.NUMBER, _IPV4, _is_public_address, hint=r"\.\d+\.\d+\."),
    _Detector("ip_address", suspects.HEX_GROUPS, _IPV6, _is_public_address, reach=None),
    _Detector("phone", suspects.NUMBER, _NORTH_AMERICAN, hint=_digits(10)),
    _Detector("phone", suspects.NUMBER, _INTERNATIONAL, _is_not_amount, hint=r"\+|(^|\D)00"),
    _Detector("phone", suspects.NUMBER, _NATIONAL, _is_national_number, hint=_digits(10)),
    _Detector("phone", suspects.NUMBER, _INTRODUCED, _is_introduced_number, hint=_PHONE_HINT, context=_BEFORE),
    _Detector("iban", suspects.ACCOUNT, _IBAN, _is_iban, reach=None),
    _Detector(
        "api_key", suspects.TOKEN, _API_KEY, hint=r"_|sk-|glpat-|A[KS]IA|AIza|ya29|GOCSPX|xox|xapp|pypi-|SG\.|eyJ"
    ),
    _Detector("api_key", suspects.TOKEN, _AWS_SECRET, reach=60, hint="(?i)aws_secret"),
    _Detector("api_key", suspects.LABEL, _PRIVATE_KEY, reach=None),
]


def find_pii(texts: Texts, kinds: Collection[Kind]) -> tuple[Ints, Ints]:
    """The row, start and end of each finding, and the position of its kind in KINDS. Findings may overlap."""
    stretches = suspects.find_suspects(*texts.arrays)
    by_shape = {shape: stretches[stretches[:, 0] == shape, 1:] for shape in np.unique(stretches[:, 0])}
    detectors = [detector for detector in _DETECTORS if detector.kind in kinds and detector.shape in by_shape]
    found = (finding for detector in detectors for finding in detector.find(texts, by_shape[detector.shape]))
    table = np.fromiter(found, (np.int64, 4))
    return table[:, :3], table[:, 3]
