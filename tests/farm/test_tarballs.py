"""A tarball is read in bounded memory, and whole or not at all."""

import gzip
import subprocess
import sys
import tarfile

import pytest

from faultfarm.errors import InputError
from faultfarm.kernel.source import tarball
from faultfarm.kernel.source.store import Store

MIB = 1 << 20
END = bytes(1024)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("FAULTFARM_CACHE", str(tmp_path / "cache"))


def header(name, form=tarfile.GNU_FORMAT, **fields):
    info = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info.tobuf(form)


def file(name):
    return header(name, size=1) + b"x".ljust(512, b"\0")


def hard_link(name, target):
    return header(name, type=tarfile.LNKTYPE, linkname=target)


@pytest.fixture
def imported(tmp_path):
    def read(contents):
        (tmp_path / "linux.tar").write_bytes(contents)
        return tarball.import_tarball(tmp_path / "linux.tar")

    return read


def test_a_large_member_is_never_held_whole(tmp_path):
    size = 200
    zeros = gzip.compress(bytes(MIB)) * size
    path = tmp_path / "big.tar.gz"
    path.write_bytes(gzip.compress(header("big", size=size * MIB)) + zeros + gzip.compress(END))
    # A fresh parent, since a process inherits the peak of the one that forked it.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    load = f"from faultfarm.source.origin import fetch; print(fetch({str(path)!r}, None).tree)"
    command = [sys.executable, "-c", measure, sys.executable, "-c", load]
    tree, peak_kib = subprocess.check_output(command, text=True).split()
    assert int(Store().git("cat-file", "-s", f"{tree}:big")) == size * MIB
    assert int(peak_kib) < 100 * 1024


SPARSE = {"GNU.sparse.map": "0,0", "GNU.sparse.size": str(1 << 40)}
REFUSED = {
    "large": ("a is larger than the limit of 256 MiB", header("a", size=257 * MIB)),
    "sparse": ("limit of 256 MiB", header("a", tarfile.PAX_FORMAT, pax_headers=SPARSE) + END),
    "large in .git": ("limit of 16384 MiB", header(".git/a", size=1 << 40)),
    "hard links": (
        "limit of 4096 MiB",
        header("a", size=MIB) + bytes(MIB) + b"".join(hard_link(f"{n}", "a") for n in range(4096)),
    ),
    "long name": ("limit of 4096 bytes", file("a" * 5000) + END),
    "huge name": ("headers are larger", file("a" * 2 * MIB) + END),
    "huge pax header": (
        "headers are larger",
        header("a", tarfile.PAX_FORMAT, pax_headers={"comment": "a" * 2 * MIB}) + END,
    ),
    "chained headers": ("damaged", header("a", type=tarfile.XHDTYPE) * 1500 + file("a") + END),
    "cut between members": ("cut short", file("a") + file("b")),
    "cut in a member": ("unexpected end", header("a", size=MIB) + bytes(512)),
    "damaged header": ("a header is damaged", file("a") + b"?" + file("b")[1:] + END),
    "wrong checksum": ("CRC", gzip.compress(file("a") + bytes(3 * MIB))[:-8] + bytes(8)),
    "hard link to nothing": ("lacks b", hard_link("a", "b") + END),
    "below a link": (
        "members below a",
        header("a", type=tarfile.SYMTYPE, linkname="b") + file("a/x") + END,
    ),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_refusals(imported, kind):
    cause, contents = REFUSED[kind]
    with pytest.raises(InputError, match=cause):
        imported(contents)


def test_the_number_of_members_is_limited(imported, monkeypatch):
    monkeypatch.setattr(tarball, "MAX_ENTRIES", 10)
    with pytest.raises(InputError, match="limit of 10 members"):
        imported(b"".join(file(f"{n}") for n in range(11)) + END)


def test_a_hard_link_under_another_spelling(imported):
    assert Store().read(imported(file("./a") + hard_link("b", "a") + END), "b") == "x"
