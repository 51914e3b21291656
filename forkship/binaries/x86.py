"""The x86-64 scanner: a fast sweep of each function, and a careful look at those that seem to hold data."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter

from iced_x86 import Code, Decoder, FlowControl, Formatter, FormatterSyntax, Instruction, OpKind

from forkship.binaries.spans import LONGEST_SPAN, Span, Use, convincing_runs
from forkship.binaries.x86_features import features_of, is_senseless

CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
JUMPS = (FlowControl.UNCONDITIONAL_BRANCH, FlowControl.CONDITIONAL_BRANCH)
GOES_ON = (FlowControl.NEXT, FlowControl.CONDITIONAL_BRANCH, FlowControl.XBEGIN_XABORT_XEND)
FORMATTER = Formatter(FormatterSyntax.INTEL)
FORMATTER.space_after_operand_separator = True

_code_of = attrgetter("code")


def scan_x86(data: bytes, address: int, spans: list[Span]) -> Iterator[tuple[Span, Use]]:
    plain: set[int] = set()  # codes seen so far that need no feature
    for span in spans:
        code, start = data[span.start : span.end], address + span.start
        # This line runs for every instruction, and stays out of the interpreter.
        codes = list(map(_code_of, Decoder(64, code)))
        if plain.issuperset(codes):
            continue
        counts = Counter(codes)
        plain.update(found for found in counts if not features_of(found))
        if plain.issuperset(counts):
            continue
        instructions: Iterator[Instruction] = iter(Decoder(64, code, ip=start))
        if Code.ADD_RM8_R8 in counts or any(map(is_senseless, counts)):
            real = _without_data(code, start, span.is_entry)
            instructions, codes = iter(real), list(map(_code_of, real))
            counts = Counter(codes)
        for use in _uses(counts, codes, instructions):
            yield span, use


def _uses(counts: Counter[int], codes: list[int], instructions: Iterator[Instruction]) -> Iterator[Use]:
    totals: Counter[str] = Counter()
    first: dict[str, int] = {}
    for code, count in counts.items():  # in order of first appearance
        for feature in features_of(code):
            totals[feature] += count
            if feature not in first:
                first[feature] = codes.index(code)
    position = 0
    for feature, index in first.items():
        if index >= position:
            example, position = next(islice(instructions, index - position, None)), index + 1
        yield Use(feature, totals[feature], example.ip, FORMATTER.format(example))


def _looks_like_data(instruction: Instruction) -> bool:
    if instruction.code == Code.ADD_RM8_R8:  # opcode 0, so what the small numbers of a table decode to
        return instruction.op0_kind == OpKind.MEMORY and instruction.memory_displ_size != 1
    return is_senseless(instruction.code)


def _without_data(code: bytes, start: int, is_entry: bool) -> list[Instruction]:
    swept = list(Decoder(64, code, ip=start))
    senseless = [index for index, instruction in enumerate(swept) if _looks_like_data(instruction)]
    if not senseless:
        return swept
    exits = [index for index, instruction in enumerate(swept) if instruction.flow_control not in GOES_ON]
    if len(code) == LONGEST_SPAN:  # cut short for its length, perhaps within the last instruction
        exits = sorted([*exits, len(swept) - 2])
    real = {
        swept[index].ip: swept[index]
        for run in convincing_runs(len(swept), senseless, exits, is_entry)
        for index in run
    }
    if is_entry:
        real |= _reachable(code, start)
    return [real[address] for address in sorted(real)]


def _reachable(code: bytes, start: int) -> dict[int, Instruction]:
    """The instructions that direct jumps lead to from a function's entry, even out of step with the sweep."""
    decoder = Decoder(64, code)
    reached: dict[int, Instruction] = {}
    visited: set[int] = set()
    pending = [(start, False)]
    while pending:
        address, after_call = pending.pop()
        if not 0 <= address - start < len(code):
            continue
        decoder.position, decoder.ip = address - start, address
        block: list[Instruction] = []
        while decoder.can_decode and decoder.ip not in visited:
            visited.add(decoder.ip)
            block.append(decoder.decode())
            if block[-1].flow_control not in GOES_ON:
                break
        # A call may never return, and then anything can follow it.
        if not block or (after_call and any(map(_looks_like_data, block))):
            continue
        if block[-1].is_invalid and not decoder.can_decode:  # cut by the end of the span
            block.pop()
        for instruction in block:
            reached[instruction.ip] = instruction
            if instruction.flow_control in JUMPS:
                pending.append((instruction.near_branch_target, after_call))
            elif instruction.flow_control in CALLS:
                pending.append((instruction.next_ip, True))
    return reached
