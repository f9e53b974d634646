"""The normalizer's rules in plain Python, and text that tries them."""

import random
import re
import string
import unicodedata

EVERY_CHARACTER = [chr(point) for point in range(0x110000) if not 0xD800 <= point <= 0xDFFF]
_IDEOGRAPH = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ceaf\U0002f800-\U0002fa1f]"
)
ALPHABETS = [
    string.ascii_letters + string.digits + " " * 12,
    string.printable + "\x00\x7f\x1b",
    "éÅİßǅΣжЖ \u0301\u00ad\u00a0«",
    "中文。한각ガ—\u200b\ufffd\u2028\uf900",
    "😀\U00020000\U0001d160\U00010400\U000e0001\U0010ffff",
]
TOKEN_SETS = [
    [],
    ["[SEP]", "[unused0]", "[unused10]", "<|endoftext|>", "<｜é｜>", "<" + "x" * 62 + ">"],
    ["##", "###", "#", "\n\n", "\x00a"],
    ["aba", "Ab", "bab", " 1", "中文中"],
]


def normalize_character(character, do_lower):
    category = unicodedata.category(character)
    if character in "\t\n\r" or category in ("Zs", "Zl", "Zp"):
        return " "
    if character == "\ufffd" or category in ("Cc", "Cf"):
        return ""
    output = ""
    for part in unicodedata.normalize("NFD", character.lower()) if do_lower else character:
        if unicodedata.category(part).startswith("P") or part in string.punctuation or _IDEOGRAPH.match(part):
            output += f" {part} "
        elif not (do_lower and unicodedata.category(part) == "Mn"):
            output += part
    return output


def normalize(text, do_lower, tokens=()):
    if text is None:
        return None
    tokens = sorted(tokens, key=len, reverse=True)
    pattern = "|".join([*(f"({re.escape(token)})" for token in tokens), "."])

    def replace(match):
        return f" {tokens[match.lastindex - 1]} " if match.lastindex else normalize_character(match[0], do_lower)

    return re.sub(pattern, replace, text, flags=re.DOTALL | re.ASCII | (re.IGNORECASE if do_lower else 0))


def random_rows(seed, tokens, count=60):
    """Rows from empty to several kilobytes, with tokens that are whole, cut, in another case, and split over rows."""
    rng = random.Random(seed)
    pieces = [form for token in tokens for form in (token, token.swapcase(), token[:-1], token[1:], token * 9)]
    alphabets = [*ALPHABETS, "".join(ALPHABETS), *[pieces] * (2 if pieces else 0)]
    text = "".join("".join(rng.choices(rng.choice(alphabets), k=rng.choice([1, 3, 20, 150]))) for _ in range(count * 4))
    cuts = [0]
    for _ in range(count):
        cuts.append(cuts[-1] + rng.choice([0, 0, 1, 2, 15, 16, 63, 64, 65, 300, 3000]))
    return [None if rng.random() < 0.05 else text[cuts[row] : cuts[row + 1]] for row in range(count)]


def as_list(series):
    return [text if isinstance(text, str) else None for text in series.tolist()]
