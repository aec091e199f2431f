"""Results that were stored before they had typed causes. Their reasons are all there is to go by.

These are the words of release 989d1a5. They stay, however today's messages change.
"""

import re
from typing import Any

from faultfarm.model.run import Cause

_FAILED_SUBTEST = re.compile(r"failed: (.*?)(?: and \d+ more)?$", re.MULTILINE)


def add_causes(results: Any) -> None:
    """For results or a push's findings, in place, in parsed JSON.

    What is malformed is left for validation to refuse.
    """
    for result in results if isinstance(results, list) else ():
        if not isinstance(result, dict) or "cause" in result or "failed_subtest" in result:
            continue
        add_causes(result.get("subtests"))
        if not (reason := result.get("reason")) or not isinstance(reason, str):
            continue
        if result.get("outcome") == "skip" and reason.startswith("known failure"):
            result["cause"] = Cause.KNOWN_FAILURE
        elif "unexpected pass" in reason:
            result["cause"] = Cause.UNEXPECTED_PASS
        elif "did not build:" in reason:
            result["cause"] = Cause.NOT_BUILT
        elif failed := _FAILED_SUBTEST.match(reason):
            result["failed_subtest"] = failed[1]
