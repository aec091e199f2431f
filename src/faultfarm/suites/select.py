"""-k expressions, as in pytest: parts of a case's id, with and, or, not and brackets."""

import re
from collections.abc import Callable

from faultfarm.errors import InputError

Matcher = Callable[[str], bool]
MAX_WORDS = 200


def matcher(expression: str | None) -> Matcher:
    if expression is None or not expression.strip():
        return lambda _: True
    words = re.findall(r"[()]|[^\s()]+", expression.lower())
    if len(words) > MAX_WORDS:
        raise InputError(f"-k takes at most {MAX_WORDS} words")

    def take(word: str) -> bool:
        return bool(words) and words[0] == word and bool(words.pop(0))

    def joined(word: str, operand: Callable[[], Matcher]) -> list[Matcher]:
        parts = [operand()]
        while take(word):
            parts.append(operand())
        return parts

    def either() -> Matcher:
        parts = joined("or", both)
        return lambda case: any(part(case) for part in parts)

    def both() -> Matcher:
        parts = joined("and", single)
        return lambda case: all(part(case) for part in parts)

    def single() -> Matcher:
        if take("not"):
            negated = single()
            return lambda case: not negated(case)
        if take("("):
            inner = either()
            if not take(")"):
                raise InputError(f"-k {expression!r}: a bracket is not closed")
            return inner
        if not words or words[0] in ("and", "or", ")"):
            raise InputError(f"-k {expression!r}: a name is missing")
        name = words.pop(0)
        return lambda case: name in case.lower()

    result = either()
    if words:
        raise InputError(f"-k {expression!r}: expected 'and' or 'or' before {words[0]!r}")
    return result
