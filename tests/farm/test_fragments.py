"""A line that turns an option off is obeyed or refused, and never ignored."""

import pytest
from helpers import HERE

from faultfarm.errors import InputError
from faultfarm.kernel.build.kconfig import given_options


@pytest.fixture
def options_of(tmp_path):
    def read(line):
        (tmp_path / "my.config").write_text(f"{line}\n")
        options = given_options([str(tmp_path / "my.config")])
        return [(option.name, option.value, option.optional) for option in options]

    return read


@pytest.mark.parametrize("name", ["kconfig-unset-with-comment", "kconfig-unset-optional"])
def test_samples_turn_the_option_off(fake_farm, name):
    assert fake_farm.run("--kconfig", HERE / "inputs" / f"{name}.config").status == 0
    (config,) = fake_farm.results.glob("runs/*/x86_64/config")
    assert "# CONFIG_DEBUG_VM is not set\n" in config.read_text()
    assert "CONFIG_DEBUG_VM=y" not in config.read_text()


@pytest.mark.parametrize(
    "rest", ["# slow", "\t## slow", " // slow", " /* slow */", " (slow)", " - slow", ".", ";"]
)
def test_a_remark_may_follow(options_of, rest):
    assert options_of(f"# CONFIG_A is not set{rest}") == [("CONFIG_A", "n", False)]


def test_a_comment_may_explain_an_assignment(options_of):
    lines = "CONFIG_A=y\n# CONFIG_A is not set by defconfig, so we set it here"
    assert options_of(lines) == [("CONFIG_A", "y", False)]


def test_an_unset_option_may_be_optional(options_of):
    assert options_of("# CONFIG_A is not set # optional") == [("CONFIG_A", "n", True)]


@pytest.mark.parametrize("item", ["# CONFIG_A is not set", "CONFIG_A is not set"])
def test_as_an_argument(item):
    assert [(option.name, option.value) for option in given_options([item])] == [("CONFIG_A", "n")]


@pytest.mark.parametrize(
    "line",
    [
        *("# CONFIG_A not set", "# CONFIG_A is unset", "# CONFIG_A isn't set", "# CONFIG_A is off"),
        *("# CONFIG_A=y is not set", "## CONFIG_A is not set", "# DEBUG_VM is not set"),
        *("# CONFIG_A is not defined", "# CONFIG_A is not set (by defconfig), but we need it"),
        *("# CONFIG_A is not set by default", "# CONFIG_A, CONFIG_B are not set"),
        *("# CONFIG_A is not set # CONFIG_B is not set", "CONFIG_A=y # CONFIG_B is not set"),
    ],
)
def test_a_line_that_could_mean_either_is_refused(options_of, line):
    with pytest.raises(InputError, match=r"my\.config, line 1: .*CONFIG_"):
        options_of(line)


@pytest.mark.parametrize(
    "line",
    ["# CONFIG_A=y", "# # CONFIG_A is not set", "# CONFIG_A is slow", "# this is not set", "#"],
)
def test_comments_stay_comments(options_of, line):
    assert options_of(line) == []
