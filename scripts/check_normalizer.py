"""Compare the normalizer with cuDF's own data, on every code point and on the cases of cuDF's tests.

The folder holds `codepoints.json.gz`, as {"lower": {hex: output}, "cased": {...}} for the code points that change,
and `cases.json`, a list of objects with `name`, `input`, `options`, `expected` and perhaps `sliced_from`.
"""

import argparse
import gzip
import json
import sys
from pathlib import Path

import pandas as pd

from curator_core import CharacterNormalizer


def wrong_code_points(changes: dict[str, str], do_lower: bool, device: str) -> list[str]:
    expected = {chr(point): chr(point) for point in range(0x110000) if not 0xD800 <= point <= 0xDFFF}
    expected |= {chr(int(point, 16)): output for point, output in changes.items()}
    got = CharacterNormalizer(do_lower, device=device).normalize(pd.Series(list(expected))).tolist()
    print(f"Compared {len(got):,} code points with do_lower={do_lower}.")
    return [f"U+{ord(given):04X}" for (given, want), text in zip(expected.items(), got, strict=True) if text != want]


def passes(case: dict, device: str) -> bool:
    series = pd.Series(case["input"], dtype="str")
    if sliced := case.get("sliced_from"):
        series = pd.Series(sliced["parent"], dtype="str")[sliced["start"] : sliced["stop"]]
    got = CharacterNormalizer(**case["options"], device=device).normalize(series)
    return [None if pd.isna(text) else text for text in got] == case["expected"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    arguments = parser.parse_args()
    changes = json.loads(gzip.decompress((arguments.folder / "codepoints.json.gz").read_bytes()))
    cases = json.loads((arguments.folder / "cases.json").read_bytes())
    wrong = [
        f"{p} {m}" for m in ("lower", "cased") for p in wrong_code_points(changes[m], m == "lower", arguments.device)
    ]
    wrong += [case["name"] for case in cases if not passes(case, arguments.device)]
    print(f"Compared {len(cases)} cases. Differences: {len(wrong)}.", *wrong[:20], sep="\n")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
