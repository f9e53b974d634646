"""An interpreter of sm_90 machine code as nvdisasm prints it, for the instructions that the normalizer compiles to.

It runs warps in lockstep, as a GPU does, and counts their work. It knows nothing of time.
"""

import operator
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

LANES, WORD = np.arange(32), 0xFFFFFFFF
_PARAMETER, _FIRST_SHARED = 0x210, 0x400
_LINE = re.compile(r"/\*\w+\*/\s+(?:@(\S+) )?([\w.]+) ?(.*?) *(?:\(\*.*)?;|^(\.L\w+):", re.MULTILINE)
_PREDICATE = re.compile(r"!?U?P[\dT]$")
# These share one pipe, which takes a warp every other cycle. Multiplications and dot products have another.
_INTEGER_PIPE = {"IADD3", "ISETP", "LEA", "LOP3", "MOV", "PLOP3", "PRMT", "SEL", "SHF", "VIADD", "VIADDMNMX", "VIMNMX"}


class Instruction(NamedTuple):
    guard: str
    name: str
    options: list[str]
    operands: list[str]


class Program:
    def __init__(self, listing: str) -> None:
        self.instructions: list[Instruction] = []
        self.labels: dict[str, int] = {}
        for guard, opcode, operands, label in _LINE.findall(re.sub(r"\.reuse|desc\[\w+\]", "", listing)):
            if label:
                self.labels[f"`({label})"] = len(self.instructions)
            else:
                name, *options = opcode.split(".")
                self.instructions.append(Instruction(guard or "PT", name, options, operands.split(", ")))

    def run(self, blocks: int, threads: int, parameter: bytes, arrays: list[np.ndarray]) -> Counter[str]:
        """Launch the kernel, which may touch `arrays` and no other memory."""
        counts: Counter[str] = Counter()
        for number in range(blocks):
            block = Block(number, bytes(_PARAMETER) + parameter, arrays, counts, np.full(1 << 16, 0xEE, np.uint8), [])
            warps = [Warp(block, first).run(self) for first in range(0, threads, 32)]
            while votes := [vote for warp in warps if (vote := next(warp, None)) is not None]:
                block.votes[:] = votes
        return counts


class Block(NamedTuple):
    number: int
    constants: bytes
    arrays: list[np.ndarray]
    counts: Counter[str]
    shared: np.ndarray
    votes: list[bool]


class Warp:
    """A register is an int64 for each lane. The methods in capitals are the instructions."""

    def __init__(self, block: Block, first_thread: int) -> None:
        self.block, self.active = block, LANES >= 0
        self.registers: dict[str, Any] = {"SR_TID.X": first_thread + LANES, "SR_CTAID.X": block.number}
        self.registers |= {"PT": 1, "UPT": 1, "RZ": 0, "URZ": 0, "SRZ": 0, "SR_CgaCtaId": 0}

    def run(self, program: Program) -> Iterator[bool]:
        """Pauses at each barrier, and gives the warp's vote."""
        # Lanes join at a named barrier, or at WARPSYNC.ALL, which has no name.
        ready, joining, arrived = [(0, self.active)], {"": self.active}, {}
        while ready:
            at, lanes = ready.pop()
            while lanes.any():
                guard, name, options, operands = program.instructions[at]
                at, self.active = at + 1, lanes & (self[guard] != 0)
                self.block.counts.update(["instructions"] + ["integer"] * (name in _INTEGER_PIPE))
                if name == "BRA" and "DIV" in options:
                    assert lanes.all(), "A shuffle's warp has diverged."
                elif name == "BRA":
                    taken = self.active & (self[operands[0]] != 0) if len(operands) > 1 else self.active
                    if taken.any():
                        ready.append((program.labels[operands[-1]], taken))
                    lanes = lanes & ~taken
                elif name == "BSSY":
                    joining[operands[0]] = self.active
                elif name == "BREAK":
                    joining[operands[-1]] = joining[operands[-1]] & ~self.active
                elif name in ("BSYNC", "WARPSYNC"):
                    arrived[operands[0]] = at, arrived.get(operands[0], (at, False))[1] | lanes
                    break
                elif name == "EXIT":
                    joining = {barrier: members & ~self.active for barrier, members in joining.items()}
                    lanes = lanes & ~self.active
                elif name == "BAR":
                    assert lanes.all(), "A barrier's warp has diverged."
                    yield "RED" in options and bool(np.any(self[operands[1]]))
                elif self.active.any() and name != "NOP":
                    # An instruction on uniform registers is the ordinary one with a U in front.
                    getattr(self, name.removeprefix("U"))(options, *operands)
            for barrier, (_, waiting) in list(arrived.items()):
                if not (joining[barrier] & ~waiting).any():
                    ready.append(arrived.pop(barrier))
        assert not arrived, "Lanes wait for ever."

    def __getitem__(self, operand: str) -> Any:
        if operand in self.registers:
            return self.registers[operand]
        if operand[0] == "c":
            return int.from_bytes(self.block.constants[int(operand[7:-1], 16) :][:4], "little")
        if operand[0] in "!~-":
            value = self[operand[1:]]
            return {"!": 1 - value, "~": value ^ WORD, "-": -value & WORD}[operand[0]]
        return int(operand, 16) if operand[0] == "0" else 0xEEEEEEEE * ("P" not in operand)

    def __setitem__(self, register: str, value: Any) -> None:
        if register[-1] not in "ZT":
            value = np.asarray(value, np.int64) & WORD
            if register[0] == "U":
                self.registers[register] = np.broadcast_to(value, 32)[self.active.argmax()]
            else:
                self.registers[register] = np.where(self.active, value, self[register])

    def pair(self, register: str) -> Any:
        return self[register] | np.int64(self[_following(register, 1)]) << 32

    def signed(self, operand: str, options: list[str]) -> Any:
        return self[operand] if "U32" in options else (self[operand] ^ 1 << 31) - (1 << 31)

    def add(self, to: str, carries: list[str], *terms: Any) -> None:
        self[to] = total = sum(terms)
        for number, carry in enumerate(carries):
            self[carry] = total >> 32 > number

    def term(self, operand: str) -> Any:
        """A negated register carries out even where it is zero."""
        return (self[operand[1:]] ^ WORD) + 1 if operand[0] == "-" else self[operand]

    def MOV(self, options: list[str], to: str, source: str) -> None:
        self[to] = self[source]

    S2R = S2UR = R2UR = MOV

    def LDC(self, options: list[str], to: str, source: str) -> None:
        for word in range(_width(options) // 4):
            self[_following(to, word)] = self[f"c[0x0][{int(source[7:-1], 16) + 4 * word:#x}]"]

    def CS2R(self, options: list[str], to: str, zero: str) -> None:
        self[to] = self[_following(to, 1)] = self[zero]

    def IADD3(self, options: list[str], to: str, *operands: str) -> None:
        carries, terms = _split(operands)
        self.add(to, carries, *map(self.term, terms))

    VIADD = IADD3

    def LEA(self, options: list[str], to: str, *operands: str) -> None:
        carries, (low, addend, *rest) = _split(operands)
        carried = self[rest.pop()] if "X" in options else 0
        high = -(self[low] >> 31) if "SX32" in options else self[rest[0]]
        shifted = (self[low] | np.int64(high) << 32) << self[rest[-1]] >> 32 * ("HI" in options)
        self.add(to, carries, shifted & WORD, self.term(addend), carried)

    def IMAD(self, options: list[str], to: str, a: str, b: str, addend: str, carry: str = "!PT") -> None:
        assert "HI" not in options
        total = np.int64(self.signed(a, options)) * self.signed(b, options) + self[carry]
        if "WIDE" in options:
            total = total + self.pair(addend)
            self[to], self[_following(to, 1)] = total, total >> 32
        else:
            self[to] = total + self[addend]

    def IDP(self, options: list[str], to: str, a: str, b: str, addend: str) -> None:
        bits = {"4A.U8.U8": 8, "2A.LO.U16.U8": 16}[".".join(options)]
        products = ((self[a] >> bits * n) % (1 << bits) * (self[b] >> 8 * n & 0xFF) for n in range(32 // bits))
        self[to] = sum(products) + self[addend]

    def VIMNMX(self, options: list[str], to: str, a: str, b: str, is_least: str) -> None:
        both = self.signed(a, options), self.signed(b, options)
        self[to] = np.where(self[is_least], np.minimum(*both), np.maximum(*both))

    def VIADDMNMX(self, options: list[str], to: str, a: str, addend: str, b: str, is_least: str) -> None:
        self["sum"] = self[a] + self[addend]
        self.VIMNMX(options, to, "sum", b, is_least)

    def ISETP(self, options: list[str], to: str, _: str, a: str, b: str, other: str, low: str = "") -> None:
        first, second = self.signed(a, options), self.signed(b, options)
        result = getattr(operator, options[0].lower())(first, second)
        result = np.where(first == second, self[low], result) if low else result
        self[to] = result | self[other] if "OR" in options else result & self[other]

    def LOP3(self, options: list[str], *operands: str) -> None:
        predicates, (to, a, b, c, table, _) = _split(operands)
        result = _logic(self[table], self[a], self[b], self[c]) & WORD
        self[to], self[predicates[0] if predicates else "PT"] = result, result != 0

    def PLOP3(self, options: list[str], to: str, _: str, a: str, b: str, c: str, table: str, __: str) -> None:
        self[to] = _logic(self[table], self[a], self[b], self[c]) & 1

    def SEL(self, options: list[str], to: str, a: str, b: str, is_first: str) -> None:
        self[to] = np.where(self[is_first], self[a], self[b])

    def SHF(self, options: list[str], to: str, low: str, distance: str, high: str) -> None:
        both, limit = self[low] | np.int64(self[high]) << 32, 32 if {"U32", "S32"} & {*options} else 64
        by = self[distance] % limit if "W" in options else np.minimum(self[distance], limit)
        if not {"S32", "S64"} & {*options}:
            both, by = np.asarray(both).astype(np.uint64), np.asarray(by).astype(np.uint64)
        self[to] = (both << by if "L" in options else both >> by).astype(np.int64) >> 32 * ("HI" in options)

    def PRMT(self, options: list[str], to: str, low: str, selector: str, high: str) -> None:
        both, picks = self[low] | np.int64(self[high]) << 32, self[selector]
        assert not np.any(picks & 0x8888)
        self[to] = sum((both >> 8 * (picks >> 4 * n & 7) & 0xFF) << 8 * n for n in range(4))

    def BREV(self, options: list[str], to: str, source: str) -> None:
        self[to] = sum((self[source] >> bit & 1) << 31 - bit for bit in range(32))

    def FLO(self, options: list[str], to: str, source: str) -> None:
        highest = np.frexp(self[source])[1] - 1
        self[to] = np.where(highest < 0, -1, 31 - highest) if "SH" in options else highest

    def B2R(self, options: list[str], _: str, to: str) -> None:
        self[to] = any(self.block.votes)

    def VOTEU(self, options: list[str], to: str, vote: str) -> None:
        self[to] = getattr(np, options[0].lower())(np.broadcast_to(self[vote], 32)[self.active])

    def SHFL(self, options: list[str], _: str, to: str, source: str, distance: str, __: str) -> None:
        assert options == ["UP"] and self.active.all()
        self.block.counts["shared"] += 1
        self[to] = self[source][np.where(self[distance] <= LANES, LANES - self[distance], LANES)]

    def reach(self, operand: str, width: int, is_shared: bool) -> tuple[np.ndarray, np.ndarray]:
        """The memory that an access falls in, and the places of the active lanes' bytes in it."""
        terms = [self.pair(term[:-3]) if ".64" in term else self.signed(term, []) for term in operand[1:-1].split("+")]
        addresses = np.broadcast_to(sum(terms), 32)[self.active]
        assert not (addresses % width).any(), f"{operand} is misaligned."
        places = addresses[:, None] + np.arange(width)
        if is_shared:
            assert addresses.min() >= _FIRST_SHARED
            # A bank serves one word in each cycle.
            self.block.counts["shared"] += int(np.bincount(np.unique(places // 4) % 32).max())
            self.block.counts["shared without conflicts"] += -(-len(np.unique(places // 4)) // 32)
            return self.block.shared, places
        for array in self.block.arrays:
            if array.ctypes.data <= places.min() and places.max() < array.ctypes.data + array.nbytes:
                # On a device an allocation starts on a cache line.
                self.block.counts["cache lines"] += len(np.unique((addresses - array.ctypes.data) // 128))
                return array, places - array.ctypes.data
        raise AssertionError(f"{operand} is outside every allocation.")

    def LDG(self, options: list[str], to: str, address: str, is_shared: bool = False) -> None:
        memory, places = self.reach(address, _width(options), is_shared)
        loaded = np.zeros((32, max(_width(options), 4)), np.uint8)
        loaded[self.active, : _width(options)] = memory[places]
        for number, word in enumerate(loaded.view(np.uint32).T):
            self[_following(to, number)] = word

    def STG(self, options: list[str], address: str, source: str, is_shared: bool = False) -> None:
        memory, places = self.reach(address, _width(options), is_shared)
        words = [np.broadcast_to(self[_following(source, number)], 32) for number in range(4)]
        memory[places] = np.stack(words, 1).astype(np.uint32).view(np.uint8)[self.active, : _width(options)]

    def LDS(self, options: list[str], to: str, address: str) -> None:
        self.LDG(options, to, address, is_shared=True)

    def STS(self, options: list[str], address: str, source: str) -> None:
        self.STG(options, address, source, is_shared=True)


@cache
def _following(register: str, distance: int) -> str:
    return re.sub(r"\d+", lambda number: str(int(number[0]) + distance), register)


def _width(options: list[str]) -> int:
    return next((width for name, width in {"U8": 1, "U16": 2, "64": 8, "128": 16}.items() if name in options), 4)


def _split(operands: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The predicates that an instruction sets, and its other operands."""
    count = next(number for number, operand in enumerate(operands) if not _PREDICATE.match(operand))
    return list(operands[:count]), list(operands[count:])


def _logic(table: int, a: Any, b: Any, c: Any) -> Any:
    """Any function of three bits, given by its truth table."""
    rows = [row for row in range(8) if table >> row & 1]
    return reduce(operator.or_, ((a if n & 4 else ~a) & (b if n & 2 else ~b) & (c if n & 1 else ~c) for n in rows), 0)
