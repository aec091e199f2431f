"""A target, an instrument, a variant and a toolchain are each added as one file."""

import gzip
from pathlib import Path

import pytest
from helpers import HERE, behave, records

from faultfarm.archive.folders import Archive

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
    other_plan = fake_farm.run("--target", f"recording:{tmp_path}/console", "-k", "last")
    assert (other_plan.status, "not in its plan" in other_plan.stderr) == (3, True)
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


def test_compare_judges_an_instruments_metric(fake_farm, plug):
    variants = ("--variant", "base:", "--variant", "new: --append chatty", "--budget", 0)
    what = (*fake_farm.defaults, "-k", "victim", "--instrument", "serial-writes")
    answer = fake_farm("compare", "--json", *what, *variants)
    worse = [
        (m["metric"], m["after"]) for m in answer.json["comparisons"] if m["verdict"] == "worse"
    ]
    assert (answer.status, worse) == (1, [("tiny/victim:serial_writes_in_boot", 30)])


BROKEN = """
from faultfarm.instruments.base import Instrument
from faultfarm.model.run import MetricInfo
class Broken(Instrument):
    name = 'broken'
    metric_info = dict.fromkeys(['cost', 'rate'], MetricInfo(unit='', kind='count'))
    def {}
"""


@pytest.mark.parametrize(
    ("metrics", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("{'tiny/last': {'cost': float('nan')}}", "its metric cost is nan"),
        ("{'tiny/last': {'rate': 1}}", "tiny/last has a metric or counter named 'rate'"),
        ("{'tiny/last': {'other': 1}}", "its metric 'other' is not in"),
        ("{'last': {'cost': 1}}", "it has metrics for 'last'"),
    ],
)
def test_a_broken_instrument_gives_no_verdict_and_loses_no_result(fake_farm, plug, metrics, cause):
    plug(BROKEN.format(f"metrics(self): return {metrics}"))
    answer = fake_farm.run("--instrument", "broken")
    assert (answer.status, answer.outcomes["tiny/last"]) == (3, "pass")
    assert f"the instrument broken failed: {cause}" in answer.results["boot"]["reason"]
    assert Archive(fake_farm.results).runs.get("latest").verdict == "error"


def test_a_broken_instrument_hides_no_crash(fake_farm, plug, tree):
    plug(BROKEN.format("begin_case(self, case_id): 1 / 0"))
    behave(tree, "panics")
    answer = fake_farm.run("--instrument", "broken")
    assert (answer.status, answer.titles) == (1, ["panic: <b>provoked</b>"])


def test_a_case_for_one_variant_runs_on_it(fake_farm, plug, tmp_path, tree):
    plug(
        "from faultfarm.kernel.variants import ARCHES, VARIANTS\n"
        "VARIANTS.register(ARCHES['x86_64'].derive('x86-own'))\n"
    )
    (tmp_path / "own.yaml").write_text(
        "defaults: {command: 'true'}\n"
        "cases: [{name: variant, needs: {arch: x86-own}}, {name: base, needs: {arch: x86_64}}]\n"
    )
    answer = fake_farm.run("--arch", "x86-own", "--suite", tmp_path / "own.yaml", "-k", "own/")
    outcomes = [r["outcome"] for r in answer.json["results"] if "/" in r["id"]]
    assert outcomes == ["skip", "pass", "pass", "pass"]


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
        ("raise SystemExit(0)", "cannot load the plugin"),
        ("from faultfarm.targets.guest import Guest\nclass A(Guest): pass", "A must define read"),
        ("", "unknown instrument 'mine';"),
        ("from faultfarm.targets.qemu import *\nclass A(QemuTarget): name = 'qemu'", "exists"),
    ],
)
def test_a_bad_plugin_is_refused(fake_farm, plug, text, cause):
    plug(text)
    assert fake_farm.run("--instrument", "mine").refuses(cause)


def test_a_missing_plugin_is_refused_even_if_nothing_asks_for_it(fake_farm, tmp_path):
    fake_farm.env["FAULTFARM_PLUGINS"] = str(tmp_path / "absent.py")
    assert fake_farm.run().refuses("absent.py is not a Python file")


def test_a_target_with_an_unknown_timing_gives_no_verdict(fake_farm, plug, tmp_path):
    plug((PLUGINS / "recording.py").read_text().replace('"board"', '"real"'))
    (tmp_path / "console").touch()
    answer = fake_farm.run("--target", f"recording:{tmp_path}/console")
    assert (answer.status, "Traceback" in answer.stderr) == (3, False)
    assert "timing is 'real'; choose from emulated, kvm, board" in answer.results["boot"]["reason"]


@pytest.mark.guest
def test_the_real_qemu_leaves_an_instrument_its_data(farm):
    farm.env["FAULTFARM_PLUGINS"] = str(PLUGINS / "serial_writes.py")
    answer = farm.run(
        "--arch", "x86_64", "--suite", "smoke", "-k", "shape", "--instrument", "serial-writes"
    )
    assert answer.status == 0, answer.stderr
    console = gzip.decompress(Path(answer.json["folder"], "x86_64/boot-1.log.gz").read_bytes())
    assert answer.results["smoke/shape"]["metrics"]["serial_writes_in_boot"] >= len(console)
