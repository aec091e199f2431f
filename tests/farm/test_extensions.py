"""A target, an instrument, a variant and a toolchain are each added as one file."""

import gzip
from pathlib import Path

import pytest
from helpers import HERE, behave, records

PLUGINS = HERE / "plugins"
CASES = ["tiny/first", "tiny/victim", "tiny/last"]


@pytest.fixture
def plug(fake_farm, tmp_path):
    def write(text):
        (tmp_path / "plugin.py").write_text(text)
        fake_farm.env["FAULTFARM_PLUGINS"] = str(tmp_path / "plugin.py")

    fake_farm.env["FAULTFARM_PLUGINS"] = f"{PLUGINS}/recording.py:{PLUGINS}/serial_writes.py"
    return write


def test_a_target(fake_farm, plug, tmp_path):
    ends = (f"end exit {int(case == 'tiny/victim')} 0.1" for case in CASES)
    said = [text for case, end in zip(CASES, ends, strict=True) for text in (f"begin {case}", end)]
    (tmp_path / "console").write_text(records("hello cpus=4 nodes=2 tainted=0", *said, "done"))
    answer = fake_farm.run("--target", f"recording:{tmp_path}/console")
    assert (answer.status, [answer.outcomes[c] for c in CASES]) == (1, ["pass", "fail", "pass"])
    (boot,) = answer.json["boots"]
    assert (boot["machine"], boot["command_line"].split()[0]) == ("a recording", "console=ttyUSB0")
    assert fake_farm.run("--target", "recording:absent").refuses("there is no recording absent")
    assert fake_farm.run("--target", "other").refuses("recording")
    both = ("--target", f"recording:{tmp_path}/console", "--instrument", "serial-writes")
    assert fake_farm.run(*both).refuses("--instrument does not work with --target")


def test_an_instrument_gets_its_data_even_from_a_guest_that_is_stopped(fake_farm, plug, tree):
    behave(tree, "lingers")
    answer = fake_farm.run("--instrument", "Serial-Writes", "--fail-fast")
    assert answer.status == 1
    for case in CASES[:2]:
        assert answer.results[case]["metrics"]["serial_writes_in_boot"] == 3
    (artifact,) = answer.json["boots"][0]["artifacts"]
    assert Path(answer.json["folder"], artifact).read_text() == "write\n" * 3
    assert "--instrument serial-writes" in answer.json["command"]
    assert answer.stderr.count("tiny/first") == 1


def test_a_broken_instrument_gives_no_verdict_and_loses_no_result(fake_farm, plug):
    plug(
        "from faultfarm.instruments.base import Instrument\n"
        "class Broken(Instrument):\n"
        "    name = 'broken'\n"
        "    def metrics(self): return 1 / 0\n"
    )
    answer = fake_farm.run("--instrument", "broken")
    assert (answer.status, answer.outcomes["tiny/last"]) == (3, "pass")
    assert "the instrument broken failed: ZeroDivisionError" in answer.results["boot"]["reason"]


def test_a_variant_has_its_own_config_and_must_read_back(fake_farm, plug):
    plug(
        "from faultfarm.kernel.variants import ARCHES, VARIANTS\n"
        "for kib in (4, 64):\n"
        "    VARIANTS.register(ARCHES['x86_64'].derive(\n"
        "        f'x86-{kib}k', fragments=(f'CONFIG_PAGE_{kib}K=y',), append='extra',\n"
        "        reads_back=(('page_size', str(kib << 10)),)))\n"
    )
    answer = fake_farm.run("--arch", "x86-4k,x86-64k")
    boots = {r["arch"]: r for r in answer.json["results"] if r["id"] == "boot"}
    assert [boots[arch]["outcome"] for arch in ("x86_64", "x86-4k")] == ["pass", "pass"]
    assert answer.status == 3
    assert boots["x86-64k"]["reason"] == "x86-64k needs page_size=65536, but the guest has 4096"
    configs = {arch: Path(answer.json["folder"], arch, "config").read_text() for arch in boots}
    assert [arch for arch in boots if "CONFIG_PAGE_64K=y" in configs[arch]] == ["x86-64k"]
    assert [" extra " in boot["command_line"] for boot in answer.json["boots"]] == [
        False,
        True,
        True,
    ]


def test_a_toolchain_builds_its_own_kernel(fake_farm, plug):
    plug(
        "from faultfarm.kernel.toolchains import TOOLCHAINS, Toolchain\n"
        "TOOLCHAINS.register(Toolchain('other', 'gcc', ('ld',), ('CC=gcc -DOTHER',)))\n"
    )
    for toolchain, is_other in (("gcc", False), ("other", True)):
        answer = fake_farm.run("--toolchain", toolchain)
        log = gzip.decompress(Path(answer.json["folder"], "x86_64/build.log.gz").read_bytes())
        assert (answer.status, b"-DOTHER" in log) == (0, is_other)
        assert ("--toolchain" in answer.json["command"]) == is_other


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("def broken(:", "cannot load the plugin"),
        ("", "unknown instrument 'mine'; none is installed"),
        ("from faultfarm.targets.qemu import *\nclass A(QemuTarget): name = 'qemu'", "exists"),
    ],
)
def test_a_bad_plugin_is_refused(fake_farm, plug, text, cause):
    plug(text)
    assert fake_farm.run("--instrument", "mine").refuses(cause)


@pytest.mark.guest
def test_the_real_qemu_leaves_an_instrument_its_data(farm):
    farm.env["FAULTFARM_PLUGINS"] = str(PLUGINS / "serial_writes.py")
    answer = farm.run(
        "--arch", "x86_64", "--suite", "smoke", "-k", "shape", "--instrument", "serial-writes"
    )
    assert answer.status == 0, answer.stderr
    console = gzip.decompress(Path(answer.json["folder"], "x86_64/boot-1.log.gz").read_bytes())
    assert answer.results["smoke/shape"]["metrics"]["serial_writes_in_boot"] >= len(console)
