"""A run option is declared once, and everything else follows."""

import shlex

import pytest

import faultfarm
from faultfarm.cli import faultfarm as commands
from faultfarm.cli import options
from faultfarm.engine import requests
from faultfarm.model.options import OPTIONS

EVERYTHING = {
    "source": "/linux",
    "rev": "v1",
    "series": ["controls"],
    "patches": "/a b.patch",
    "flavor": "kasan",
    "kconfig": ["CONFIG_A=y", "/more.config"],
    "append": "a=1 b",
    "toolchain": "clang",
    "base_config": "defconfig",
    "build_dir": None,  # which goes with none of the others
    "allow_unbuilt": True,
    "packages": "strace",
    "qemu_arguments": "-d 'a b'",
    "memory_only_nodes": 1,
    "arches": "aarch64",
    "target": "qemu",
    "tags": "fast",
    "priority": "low",
    "accel": "tcg",
    "rootfs": "/root.cpio",
    "buildroot": "/buildroot",
    "buildroot_config": "BR2_A=y",
    "cpus": 8,
    "nodes": 4,
    "memory_mib": "2G",
    "instruments": "costs",
    "suites": "smoke",
    "keyword": "not swap",
    "seed": 0,
    "deterministic": True,
    "no_deterministic": True,
    "coverage": "all",
    "require_coverage": "87.5%",
    "extra_time": 50,
    "fail_fast": True,
}


def test_the_repeat_command_gives_the_same_request():
    assert EVERYTHING.keys() == OPTIONS.keys()
    for request in (
        faultfarm.make_request(**EVERYTHING),
        faultfarm.make_request(series=[], seed=1),
    ):
        words = shlex.split(request.command())[2:]
        assert requests.request(options.parse(OPTIONS, words)) == request


def test_the_command_line_and_pytest_take_every_option(pytestconfig):
    assert OPTIONS.keys() <= {option.name for option in commands.commands["run"].params}
    absent = [name for name in OPTIONS if not hasattr(pytestconfig.option, f"faultfarm_{name}")]
    assert absent == ["suites", "keyword", "fail_fast"]


def test_the_history_key_has_the_released_words_and_then_the_new_options():
    assert faultfarm.make_request().history_key() == "debug"
    key = faultfarm.make_request(**EVERYTHING).history_key()
    assert "toolchain clang" in key
    assert key.startswith(
        "kasan, series controls, CONFIG_A=y, more.config, a=1 b, root.cpio, 8 CPUs, 4 nodes, "
        "2048 MiB, "
    )


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"arch": "arm64"}, "unknown option 'arch'"),
        ({"cpus": 0}, "--cpus"),
        ({"suites": []}, "suites is empty"),
        ({"fail_fast": "no"}, "True or False"),
        ({"flavor": "x"}, "perf"),
    ],
)
def test_a_bad_option_is_refused(given, cause):
    with pytest.raises(faultfarm.InputError, match=cause):
        faultfarm.make_request(**given)
