"""Write the character normalizer's table. Run it with Python 3.7, whose `unicodedata` is Unicode 11.0.

`curator_core/kernels/character_table.py` describes the format.
"""

import gzip
import struct
import sys
import unicodedata
from pathlib import Path

TABLE = Path(__file__).parent.parent / "curator_core/kernels/character_table.bin.gz"
CODE_POINTS = 0x110000
ITSELF, PADDED, POOL_SHIFT = 0x10, 0x20, 8
IDEOGRAPHS = [
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2CEAF),
    (0x2F800, 0x2FA1F),
]


def stands_alone(character: str) -> bool:
    category = unicodedata.category(character)
    return (
        category[0] == "P"
        or (category[0] == "S" and character.isascii())
        or any(first <= ord(character) <= last for first, last in IDEOGRAPHS)
    )


def normalize(character: str, do_lower: bool) -> str:
    category = unicodedata.category(character)
    if character in "\t\n\r" or category[0] == "Z":
        return " "
    if character == "\ufffd" or category in ("Cc", "Cf", "Cs"):
        return ""
    parts = character
    if do_lower:
        parts = "".join(p for p in unicodedata.normalize("NFD", character.lower()) if unicodedata.category(p) != "Mn")
    return "".join(f" {part} " if stands_alone(part) else part for part in parts)


def main() -> None:
    if unicodedata.unidata_version != "11.0.0":
        sys.exit(f"This Python has Unicode {unicodedata.unidata_version}. Run the script with Python 3.7.")
    entries, pool, places = [], bytearray(), {}
    for do_lower in False, True:
        for code_point in range(CODE_POINTS):
            character = chr(code_point)
            text = normalize(character, do_lower)
            output = text.encode()
            # Alphabets always go through the pool: a branch on each letter's case would be hard to predict.
            if code_point >= 0x800 and text in (character, f" {character} "):
                entries.append(len(output) | ITSELF | (0 if text == character else PADDED))
                continue
            if output not in places:
                places[output] = len(pool)
                pool += output + bytes(-len(output) % 4)
            entries.append(len(output) | places[output] << POOL_SHIFT)
    with TABLE.open("wb") as file, gzip.GzipFile("", "wb", fileobj=file, mtime=0) as compressed:
        compressed.write(struct.pack(f"<{len(entries)}I", *entries) + pool + bytes(16))


if __name__ == "__main__":
    main()
