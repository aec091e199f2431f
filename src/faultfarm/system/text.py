"""Text from logs, branches and patches stays text."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def strip_control_chars(text: str) -> str:
    """Without the characters that steer a terminal or that XML forbids."""
    return _CONTROL.sub("\ufffd", text)
