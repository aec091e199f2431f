"""Deterministic guests: their options, their clock, and how `rerun` repeats them."""

import io
import threading
from types import SimpleNamespace

import pytest
from helpers import behave, records

from faultfarm.errors import FarmError
from faultfarm.kernel.variants import ARCHES
from faultfarm.suites.schema import GuestSpec
from faultfarm.system import host
from faultfarm.targets.guest import BootSpec, Timeouts
from faultfarm.targets.qemu import deterministic
from faultfarm.verdicts.watch import Watcher

HELLO = "hello cpus=4"


def test_the_seed_chooses_the_schedule():
    turns = [deterministic.deterministic_options(seed)[-1] for seed in (*range(20), 0)]
    assert turns[0] == turns[-1]
    assert len(set(turns)) > 15


def test_rerun_boots_the_same_guest_and_stops_after_the_case(fake_farm, tree):
    behave(tree, "fails")
    first = fake_farm.run("--deterministic").json
    assert "-k tiny/victim" in fake_farm("show", "latest").stdout
    for name in (first["run"], "latest"):
        again = fake_farm("rerun", name, "-k", "victim", "--json")
        assert [boot["fingerprint"] for boot in again.json["boots"]] == [
            first["boots"][0]["fingerprint"]
        ]
        assert list(again.outcomes.items())[2:] == [("tiny/first", "pass"), ("tiny/victim", "fail")]
        assert "--ops" not in again.results["tiny/victim"]["reason"]
        assert again.json["notes"] == []


def test_rerun_repeats_the_boots_after_a_crash(fake_farm, tree):
    behave(tree, "panics")
    first = fake_farm.run("--deterministic").json["boots"]
    again = fake_farm("rerun", "latest", "--json").json["boots"]
    assert [boot["cases"][0] for boot in first] == ["tiny/first", "tiny/last"]
    assert [boot["fingerprint"] for boot in again] == [boot["fingerprint"] for boot in first]


def test_a_suite_may_ask_for_it_and_rerun_notices_another_guest(fake_farm, tmp_path):
    suite = tmp_path / "exact.yaml"
    suite.write_text("cases:\n  - {name: a, command: 'true', guest: {deterministic: true}}\n")

    def kinds(*options):
        boots = fake_farm.run("--suite", suite, *options).json["boots"]
        return [boot["deterministic"] for boot in boots]

    assert (kinds("--no-deterministic"), kinds()) == ([False], [False, True])
    suite.write_text(suite.read_text().replace("'true'", "'true again'"))
    assert "guest is not the earlier one" in fake_farm("rerun", "latest").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--accel", "kvm"), "does not work with --accel kvm"),
        (("--no-deterministic",), "give either"),
        (("--target", "lava:qemu", "--accel", "auto", "--dry-run"), "does not work with --target"),
    ],
)
def test_what_cannot_be_deterministic_is_refused(fake_farm, options, cause):
    assert fake_farm.run("--deterministic", *options).refuses(cause)


def test_it_runs_beside_a_build_but_not_beside_a_guest_that_needs_the_cores(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTFARM_CACHE", str(tmp_path))
    monkeypatch.setenv("FAULTFARM_CORES", "2")
    has_room = threading.Event()

    def ordinary_guest():
        with host.reserve(2):
            has_room.set()

    with host.one_core(256):
        with host.building(), host.one_core(256):
            pass
        (waiter := threading.Thread(target=ordinary_guest)).start()
        assert not has_room.wait(0.3)
    waiter.join()
    assert has_room.is_set()


def watch(monkeypatch, tmp_path, script, errors=str):
    """Each look at the guest's clock takes the next step: the time, and what it printed by then."""
    monkeypatch.setattr(deterministic, "RTC_SECONDS", 0)
    monkeypatch.setattr(deterministic, "POLL_SECONDS", 0)
    steps, log = iter(script), io.BytesIO()
    (console := tmp_path / "console").touch()

    def rtc_seconds(_register):
        seconds, text = next(steps)
        with console.open("a") as file:
            file.write(text)
        return seconds

    emulator = SimpleNamespace(
        process=SimpleNamespace(poll=lambda: None),
        monitor=SimpleNamespace(rtc_seconds=rtc_seconds, stacks=lambda *_: []),
        errors=errors,
        command=[],
    )
    kernel = SimpleNamespace(arch=ARCHES["x86_64"], image="image")
    spec = BootSpec(kernel, "initramfs", GuestSpec(), "", {})
    with console.open("rb") as reader:
        guest = deterministic.DeterministicGuest(spec, emulator, reader)
        watcher = Watcher(guest, log, {"a": 1000}, Timeouts())
        list(watcher.events())
    return guest.clock(), watcher.transcript, log.getvalue().decode()


def test_a_hang_is_measured_on_the_guests_clock_alone(monkeypatch, tmp_path):
    slow_host = [(1, "")] * 500
    script = [(1, records(HELLO, "begin a")), *slow_host, *((second, "") for second in range(99))]
    seconds, transcript, _ = watch(monkeypatch, tmp_path, script)
    assert (seconds, transcript.cases[0].reports[0].kind) == (1 + Timeouts().silence + 1, "hang")


def test_a_guest_that_only_spins_is_hung_though_its_clock_crawls(monkeypatch, tmp_path):
    said = []

    def errors():
        said.append("faultfarm: a million unlocks\n" * 10)
        return "".join(said)

    script = [(1, records(HELLO, "begin a")), *[(1, "")] * 99]
    assert watch(monkeypatch, tmp_path, script, errors)[1].cases[0].reports[0].kind == "hang"
    assert len(said) * 10 > deterministic.MAX_MILLIONS_OF_UNLOCKS


def test_a_boot_that_prints_for_ever_with_a_frozen_clock_ends(monkeypatch, tmp_path):
    script = ((second, "[    0.000000] again\r\n") for second in range(999))
    assert watch(monkeypatch, tmp_path, script)[1].boot_reports[0].kind == "hang"


def test_the_log_ends_at_the_same_line_however_far_the_guest_is_ahead(monkeypatch, tmp_path):
    crash = records(HELLO, "begin a", " WARNING: CPU: 0 PID: 1 at mm/a.c:1 f+0x0/0x1")
    soon, late = "[    2.400000] soon\r\n", "[    4.000000] late\r\n"
    ahead = watch(monkeypatch, tmp_path, [(9, crash + soon + late)])[2]
    in_step = [(1, crash), (1, ""), (2, ""), (2, soon), (2, ""), (3, ""), (4, late)]
    (tmp_path / "console").unlink()
    assert ahead == watch(monkeypatch, tmp_path, in_step)[2]
    assert ahead.endswith(soon)


def test_a_clock_that_stands_still_is_not_the_kernels_fault(monkeypatch, tmp_path):
    monkeypatch.setattr(deterministic, "STUCK_LOOKS", 2)
    with pytest.raises(FarmError, match="has not moved"):
        watch(monkeypatch, tmp_path, [(1, "")] * 3)
