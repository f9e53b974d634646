"""Finding the lines that are more than plain ASCII."""

from curator_core.kernels.blocks import BLOCK, between, equal, load_block, lowest
from curator_core.kernels.findings import add_finding, as_table, no_findings
from curator_core.kernels.jit import Bytes, Ints, kernel, trailing_zeros


@kernel
def find_unusual_lines(data: Bytes, starts: Ints, ends: Ints, returns: bool) -> Ints:
    """The lines with an ampersand, a character outside ASCII, or a control other than tab and (unless `returns`) CR.

    For each: the row, the start, the end past its line feed, and whether an earlier line has a `<`.
    """
    found = no_findings()
    for row in range(len(starts)):
        text = data[starts[row] : ends[row]]
        line_start, first_angle, is_unusual = 0, len(text), False
        for base in range(0, len(text), BLOCK):
            block = load_block(text, base)
            feeds = equal(block, 10)
            usual = (between(block, 32, 126) & ~equal(block, 38)) | feeds | equal(block, 9)
            if not returns:
                usual |= equal(block, 13)
            unusual = ~usual & lowest(len(text) - base)
            angles = equal(block, 60)
            if angles:
                first_angle = min(first_angle, base + trailing_zeros(angles))
            while feeds:
                size = trailing_zeros(feeds) + 1
                line = lowest(size)
                if is_unusual | ((unusual & line) != 0):
                    add_finding(found, row, line_start, base + size, first_angle < line_start)
                line_start, is_unusual = base + size, False
                feeds, unusual = feeds & ~line, unusual & ~line
            is_unusual |= unusual != 0
        if is_unusual:
            add_finding(found, row, line_start, len(text), first_angle < line_start)
    return as_table(found)
