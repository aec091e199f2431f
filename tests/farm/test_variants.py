"""Other page sizes, MMUs, compilers and configs. Each builds a kernel from nothing."""

import pytest

pytestmark = [pytest.mark.guest, pytest.mark.long]

SHORT_RACES = ("--suite", "races", "-k", "model-anon or model-mthp or model-shmem-sh or race-anon")


def passes(farm, *kernel):
    smoke, races = farm.run(*kernel, "--suite", "smoke"), farm.run(*kernel, *SHORT_RACES)
    for answer in (smoke, races):
        assert answer.status == 0, {
            r["id"]: r["reason"] for r in answer.results.values() if r["reason"]
        }
    return smoke.json


@pytest.mark.parametrize(
    ("variant", "name", "value"),
    [
        ("arm64-64k", "page_size", "65536"),
        ("arm64-16k", "page_size", "16384"),
        ("ppc64le-hash", "mmu", "hash"),
    ],
)
def test_a_variant(farm, variant, name, value):
    assert passes(farm, "--arch", variant)["boots"][0]["guest"][name].lower() == value


def test_clang(farm):
    assert (
        "clang" in passes(farm, "--arch", "x86_64", "--toolchain", "clang")["builds"][0]["compiler"]
    )


def test_a_defconfig(farm):
    run = passes(farm, "--arch", "x86_64", "--base-config", "defconfig")
    config = farm.results / "runs" / run["run"] / run["builds"][0]["config"]
    assert "CONFIG_E1000=y" in config.read_text()
