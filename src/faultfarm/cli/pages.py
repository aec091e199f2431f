"""The commands that publish the archive."""

import gc
from contextlib import suppress
from pathlib import Path

import click

from faultfarm.cli import maintenance, options
from faultfarm.cli.output import print_json, warn


@click.command()
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    required=True,
    metavar="DIR",
    help="Write the site to this directory.",
)
@click.option(
    "--in-full",
    type=click.IntRange(0),
    default=30,
    show_default=True,
    metavar="N",
    help=(
        "Write a page for every case of the newest N runs. "
        "Older runs get pages only for their failures."
    ),
)
@options.always
def report(out: Path, in_full: int, results: Path, as_json: bool) -> None:
    """Write the archive as a static site, or update the site."""
    from faultfarm.archive.folders import Archive
    from faultfarm.site.static import write_site

    written = write_site(Archive.existing(results), out, in_full)
    gc.freeze()  # freeing a large catalog at exit would take a tenth of the command's time
    for problem in written.unreadable:
        warn(problem)
    home = (out.absolute() / "index.html").as_uri()
    if as_json:
        print_json({"site": home, **vars(written)})
    else:
        click.echo(f"runs: {written.runs}; pages written: {written.pages}\n{home}")


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8421,
    show_default=True,
    help="The port to listen on; 0 picks a free port.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--allow-host",
    "names",
    multiple=True,
    metavar="NAME",
    help="Also accept requests for this host name, for example behind a proxy; repeatable.",
)
@options.always
def serve(port: int, host: str, names: tuple[str, ...], results: Path, as_json: bool) -> None:
    """Serve the archive's pages and a JSON API.

    The server is read-only, and runs until you interrupt it.
    """
    from faultfarm.archive.folders import Archive
    from faultfarm.site import server

    def ready(address: str) -> None:
        print_json({"site": address}) if as_json else click.echo(address)

    if not results.is_dir():
        warn(f"there is no archive in {results} yet")
    with suppress(KeyboardInterrupt):
        server.serve(Archive(results), host, port, names, ready)


COMMANDS = (report, serve, *maintenance.COMMANDS)
