"""Read a log as `ingest` does, without the archive, and the prefixes that logs come with."""

from datetime import UTC, datetime

from faultfarm.model.run import Run, verdict_of
from faultfarm.verdicts.imported_log import ImportedLog

PASSING = "TAP version 13\n1..1\nok 1 a\n"

# Added by whatever collects the lines, so also to each half of a split line
COLLECTORS = [
    "10:00:01 ",
    "10:00:01  ",
    "00:00:01.234 ",
    "[10:00:01] ",
    "[2026-01-05T10:00:01.123Z] ",
    "2026-01-05 10:00:01 ",
    "[x86_64] ",
    "[Branch: test (arm64)] ",
    "10:00:01 [arm64] ",
    "[arm64] [2026-01-05T10:00:01.123Z] ",
    "Jan 05 10:00:01 box run.sh[311]: ",
    "Jan 05 10:00:01 run.sh[311]: ",
]
KERNEL = [
    "[   12.000000] ",
    "[   12.000000][  T311] ",
    "[   12.000000] [    C1] ",
    "[  T311] ",
    "[Mon Jan  5 10:00:01 2026] ",
    "[Mo Jan  5 10:00:01 2026] ",
    "[Mon Jan  5 10:00:01 2026 <    0.000012>] ",
    "[Jan 5 10:00] ",
    "[Jan15 10:00] ",
    "[  +0.000012] ",
    "[  +0.000012] [  T311] ",
    "[   12.000000 <    0.000012>] ",
    "[<    0.000012>] ",
    "2026-01-05T10:00:01,123456+00:00 ",
    "kern  :warn  : [   12.000000] ",
    "kern  :notice: [  +0.000012] ",
    "kern  :info  : ",
    "<4>[   12.000000] ",
    "<4>",
    "4,512,12345678,-,caller=T311;",
    "Jan 05 10:00:01 box kernel: ",
    "Jan  5 10:00:01 box kernel: [   12.000000] ",
    "Jan 05 10:00:01 kernel: ",
    "Jan 05 10:00:01.123456 box kernel: ",
    "2026-01-05T10:00:01+0000 box kernel: ",
    "[   12.000000] box kernel: ",
    "[   12.000000 <    0.000012 >] box kernel: ",
    "1767607201.123456 box.example kernel: ",
    "Mon 2026-01-05 10:00:01 UTC box kernel: ",
    "Mon 2026-01-05 10:00:01 +03 box kernel: ",
]


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def read(text):
    log = ImportedLog("log", None)
    run = Run(id="run", started=datetime.now(UTC), command="")
    for number, raw in enumerate(text.removesuffix("\n").split("\n"), start=1):
        log.feed(number, raw)
    log.add_to(run, "log", "")
    run.verdict = verdict_of(run.results)
    return run


def titles(text):
    return [crash.title for crash in read(text).crashes]


def troubles(text):
    return {
        result.id: result.outcome for result in read(text).results if not result.outcome.is_good
    }
