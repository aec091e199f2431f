"""`faultfarm doctor`."""

from pathlib import Path

import click

from faultfarm.cli import options
from faultfarm.cli.output import print_json
from faultfarm.errors import FarmError


@click.command()
@options.arch
@options.always
def doctor(arches: tuple[str, ...], results: Path, as_json: bool) -> int:
    """Check that this host has everything that a run needs.

    If packages are missing, print the command that installs them.
    """
    from dataclasses import asdict

    from faultfarm.cli.requirements import check_host, install_command
    from faultfarm.kernel.variants import ARCHES, arch_names, find_arch

    checks = check_host([find_arch(name) for name in arch_names(arches) or ARCHES], results)
    packages = sorted({check.package for check in checks if check.package and not check.ok})
    is_ready = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": is_ready, "install": packages, "checks": list(map(asdict, checks))})
    else:
        for check in checks:
            click.echo(
                f"{'ok' if check.ok else 'MISSING':8} {check.name:32} {check.detail}".rstrip()
            )
        if packages:
            click.echo(f"\n{install_command(packages)}")
    return 0 if is_ready else FarmError.exit_status
