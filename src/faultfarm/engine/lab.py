"""Runs that a lab has, or is about to have: show, collect and cancel them."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace

from faultfarm.arch import find_arch
from faultfarm.archive import Archive
from faultfarm.engine import run as runs
from faultfarm.engine.errand import Errand
from faultfarm.engine.lane import Repeat
from faultfarm.engine.preflight import check_offline
from faultfarm.engine.rerun import same_source
from faultfarm.engine.rig import command_line, limits_of
from faultfarm.engine.tickets import Ticket, Tickets
from faultfarm.errors import InputError
from faultfarm.lava.artifacts import Artifact
from faultfarm.lava.boards import board_for
from faultfarm.lava.client import Client, Job
from faultfarm.lava.definition import Order, render
from faultfarm.lava.settings import Settings, is_set_up, load_settings
from faultfarm.model import Run
from faultfarm.progress import Progress
from faultfarm.request import Request
from faultfarm.suites.plan import plan_suite
from faultfarm.suites.select import matcher


def definitions(request: Request) -> Iterator[str]:
    """The jobs of a run in which no kernel crashes, with stand-ins for what a build would give."""
    suites, is_wanted = check_offline(request), matcher(request.keyword)
    settings = load_settings() if is_set_up() else Settings(url="http://localhost")
    for arch in map(find_arch, request.arches):
        board = board_for(request, arch.name)
        assert board
        plan = [p for s in suites for p in plan_suite(s, board.shaped(request)) if is_wanted(p.id)]
        names = ["kernel", "ramdisk", *["dtb"] * bool(board.dtb)]
        files = {name: Artifact(f"http://not-built.invalid/{name}", "0" * 64) for name in names}
        for number, shape in enumerate(dict.fromkeys(planned.shape for planned in plan), start=1):
            arguments = command_line(arch, board, shape, request.kernel.append)
            limits = limits_of([planned for planned in plan if planned.shape == shape])
            what = (board, arch, shape, arguments, limits, board.tags_for(request))
            order = Order(f"faultfarm {arch.name} boot {number}", *what, request.priority)
            yield render(order, files, settings)


def jobs_of(ticket: Ticket, archive: Archive) -> list[Job]:
    with closing(Client(_settings_for(ticket), is_patient=False)) as client:
        return Tickets(archive).journal(ticket).jobs(client)


def resume(ticket: Ticket, archive: Archive, progress: Progress, *, waits: bool) -> Run:
    """Unless it waits, this raises StillInLabError if a job has yet to end."""
    if not ticket.is_whole:
        raise InputError(f"run {ticket.id} is part of a longer command: give that command again")
    _settings_for(ticket)
    source = same_source(ticket.request, ticket.source.origin, ticket.source.patches)
    replays = {(arch, case): words for arch, case, words in ticket.replays}
    with runs.opened(
        ticket.request,
        archive,
        progress,
        replace(ticket.source, tree=source.tree),
        Repeat(ticket.rerun_of, replays),
        suites=ticket.suites,
        errand=Errand(is_whole=True, waits=waits, resumes=ticket),
    ) as under_way:
        return under_way.walk()


def cancel(ticket: Ticket, archive: Archive, progress: Progress) -> Run | None:
    """What it had found is archived: here, or by the process that follows it."""
    tickets, settings = Tickets(archive), _settings_for(ticket)
    journal = tickets.journal(ticket)
    with closing(Client(settings, is_patient=False)) as client:
        journal.cancel(client)
    if not (lock := tickets.take(ticket)):
        return None
    lock.close()
    if journal.arches:
        with suppress(InputError):  # it cannot be resumed, but it can be forgotten
            return resume(ticket, archive, progress, waits=True)
    tickets.close(ticket, settings)
    return None


def _settings_for(ticket: Ticket) -> Settings:
    settings = load_settings()
    if settings.url != ticket.server:
        raise InputError(f"run {ticket.id} is at {ticket.server}, but the lab is {settings.url}")
    return settings
