"""Hosts other than Debian 12 on x86_64."""

import os
import subprocess

import pytest
from helpers import CHECKOUT

from faultfarm.cli import requirements
from faultfarm.errors import FarmError, InputError
from faultfarm.kernel.build.kconfig import wanted_options
from faultfarm.kernel.variants import ARCHES
from faultfarm.model.request import KernelRequest
from faultfarm.system import debian
from faultfarm.targets.qemu.target import QemuMachine


@pytest.mark.parametrize(
    ("version", "accel", "jump_label", "has_no_tlbie"),
    [
        ("7.2.22", "tcg", "n", True),
        ("7.2.22", "kvm", "y", False),
        ("8.2.2", "tcg", "y", True),
        ("10.0.2", "tcg", "y", False),
    ],
)
def test_only_old_qemus_get_workarounds(monkeypatch, version, accel, jump_label, has_no_tlbie):
    monkeypatch.setattr("faultfarm.targets.qemu.command.qemu_version", lambda _: f"QEMU {version}")
    x86, power = (QemuMachine(ARCHES[name], accel) for name in ("x86_64", "ppc64le"))
    options = wanted_options(KernelRequest(), x86.arch, x86.platform)
    assert [o.value for o in options if o.name == "CONFIG_JUMP_LABEL"] == [jump_label]
    assert ("disable_tlbie" in power.boot_arguments()) == has_no_tlbie


@pytest.mark.parametrize(
    ("system", "machine", "some", "absent"),
    [
        ("fedora", "x86_64", {"elfutils-libelf-devel", "qemu-system-aarch64"}, "libelf-dev"),
        ("ubuntu", "x86_64", {"libelf-dev", "libc6-dev-arm64-cross"}, "gcc-x86-64-linux-gnu"),
        (
            "debian",
            "aarch64",
            {"gcc-x86-64-linux-gnu", "libc6-dev-amd64-cross"},
            "gcc-aarch64-linux-gnu",
        ),
    ],
)
def test_doctor_names_the_hosts_own_packages(monkeypatch, tmp_path, system, machine, some, absent):
    monkeypatch.setattr(debian, "host_system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv(debian.MIRROR, raising=False)
    checks = requirements.check_host(list(ARCHES.values()), tmp_path)
    packages = {check.package for check in checks if not check.ok}
    assert some <= packages
    assert absent not in packages
    assert any(debian.MIRROR in check.detail for check in checks) == (system != "debian")


def test_an_arm64_host_gets_the_x86_cross_compiler_and_not_its_own(tmp_path):
    for name, line in {"dpkg": "echo arm64", "dpkg-query": "", "apt-get": "", "sudo": ""}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    said = subprocess.check_output([CHECKOUT / "scripts/install-packages"], env=env, text=True)
    assert {"gcc-x86-64-linux-gnu", "libc6-dev-amd64-cross"} <= set(said.split())
    assert "aarch64" not in said
    assert "arm64" not in said


@pytest.mark.parametrize(
    ("mirror", "error", "cause"),
    [("file:///absent/debian", FarmError, "/absent/debian-security"), ("a b", InputError, "URL")],
)
def test_a_mirror_replaces_the_hosts_sources(made, monkeypatch, mirror, error, cause):
    monkeypatch.setenv(debian.MIRROR, mirror)
    with pytest.raises(error, match=cause), debian.download("arm64", ["bash"], dependencies=False):
        pass
