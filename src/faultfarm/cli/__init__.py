"""The command line. Commands import what they need when they run, to keep start-up quick."""

import errno
import gc
import json
import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from faultfarm.cli import (
    bisect,
    browse,
    comparisons,
    doctor,
    entering,
    hunt,
    lab,
    pages,
    push,
    runs,
    status,
)
from faultfarm.cli.output import print_unarchived, warn
from faultfarm.errors import FarmError, FaultfarmError, NotArchivedError
from faultfarm.system import interrupts


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="faultfarm")
def faultfarm() -> None:
    """Build a kernel for x86_64, arm64 and ppc64le, boot it, and test its page-fault path.

    \b
    Exit status: 0 the kernel passed     1 the kernel is at fault
                 2 bad usage or input    3 no verdict
    """


for _module in (runs, entering, comparisons, bisect, push, lab, browse, pages):
    for _command in _module.COMMANDS:
        faultfarm.add_command(_command)
faultfarm.add_command(hunt.hunt)
faultfarm.add_command(status.status)
faultfarm.add_command(doctor.doctor)


def main() -> NoReturn:
    gc.set_threshold(100_000)  # imports and runs make many objects, and few cycles
    run_command(faultfarm)


def run_command(command: click.Command) -> NoReturn:
    """Run the command, and exit with the status that says who is at fault."""
    interrupts.take_over()
    try:
        sys.exit(command(prog_name=command.name, standalone_mode=False))
    except click.ClickException as error:
        error.show()
        _leave(error.format_message(), 2)
    except (click.Abort, KeyboardInterrupt):
        _complain(FarmError("interrupted"))
    except NotArchivedError as error:
        with suppress(OSError):
            print_unarchived(error, as_json="--json" in sys.argv)
        warn(str(error))
        sys.exit(error.exit_status)
    except FaultfarmError as error:
        _complain(error)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        _complain(FarmError(f"the disk is full: {error}" if is_full else str(error)))
    except Exception:
        # Python's own status for this is 1, which here would blame the kernel.
        sys.excepthook(*sys.exc_info())
        plugins = " or in a plugin" * bool(os.environ.get("FAULTFARM_PLUGINS"))
        _complain(FarmError(f"this is a bug in faultfarm{plugins}"))


def _complain(error: FaultfarmError) -> NoReturn:

    warn(str(error))
    _leave(str(error), error.exit_status)


def _leave(message: str, code: int) -> NoReturn:
    if "--json" in sys.argv:
        with suppress(OSError):
            os.write(1, json.dumps({"verdict": "error", "error": message}).encode() + b"\n")
    sys.exit(code)
