"""The postings' figures beside ours, in 72 columns."""

from collections.abc import Iterator, Sequence

from faultfarm.compare.claims import Claim
from faultfarm.model.reproduction import Answer
from faultfarm.system.formatting import change, level, unit_after, wrapped
from faultfarm.system.text import strip_control_chars


def claims_text(claims: Sequence[Claim], answers: Sequence[Answer]) -> str:
    """What was measured comes last, where a terminal leaves it in view."""
    measured = {answer.id for answer in answers if answer.comparison}
    lines = []
    for claim in sorted(claims, key=lambda claim: claim.id in measured):
        own = [answer for answer in answers if answer.id == claim.id]
        lines += wrapped(f"{claim.id}: {claim.says}")
        lines += wrapped(f"posting: {claim.figure} ({claim.hardware})", 2)
        if own and claim.id not in measured:
            lines += wrapped(f"{own[0].verdict}: {own[0].reason}", 2)
        else:
            lines += wrapped(f"holds if: {claim.holds_if}", 2)
            lines += [line for answer in own for line in _answer(answer)]
        lines.append("")
    if any(answer.timing == "emulated" for answer in answers):
        lines.append("* Timed under emulation. The brackets show 95% confidence intervals.")
    return strip_control_chars("\n".join(lines).rstrip())


def _answer(answer: Answer) -> Iterator[str]:
    head = f"  {answer.arch:8} {answer.verdict}"
    if answer.levels and (share := answer.share):
        part, whole = answer.levels, answer.share_of
        yield f"{head:25} {share}, {answer.rounds} boots"
        yield from wrapped(
            f"{part.name} {level(part.after)} of {whole} {level(part.before)}, "
            f"{unit_after(part.unit, part.name)}".rstrip(", "),
            11,
        )
        return
    if answer.levels and answer.ratio and answer.interval:
        levels, (low, high) = answer.levels, map(change, answer.interval)
        at_least = " or more" * levels.is_near_zero
        yield f"{head:25} {change(answer.ratio)}{at_least} [{low}, {high}], {answer.rounds} boots"
        name = f"{levels.name} {unit_after(levels.unit, levels.name)}".rstrip() + " *" * (
            answer.timing == "emulated"
        )
        yield from wrapped(f"{name}: {level(levels.before)} -> {level(levels.after)}", 11)
    else:
        yield head
    yield from wrapped(answer.reason, 11)
