"""A guest image from the user's own Buildroot: what goes into it, and whether it is cached."""

import os
import re
from dataclasses import replace
from pathlib import Path

from faultfarm.errors import FarmError, InputError
from faultfarm.guest.buildroot_make import Recipe, Snapshot, build_image
from faultfarm.kernel.build import kconfig
from faultfarm.kernel.build.kconfig import BUILDROOT, Option
from faultfarm.kernel.variants import Variant
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.system import files
from faultfarm.system.cache import checked, digest
from faultfarm.system.paths import BR2_EXTERNAL, WORKLOADS, cache_dir

_HOW_TO_GET = (
    "Get one with\n"
    "  git clone --depth 1 --branch 2025.02.x https://gitlab.com/buildroot.org/buildroot.git DIR\n"
    "and give --buildroot DIR, or set FAULTFARM_BUILDROOT."
)
_CPIO = "BR2_TARGET_ROOTFS_CPIO"
_NAMES_FILES = re.compile(r"_(OVERLAY|SCRIPT|FILES?|CONFIG|TABLES?|PATCH_DIR|CUSTOM_PATH)$")
# Buildroot's makefiles leave paths unquoted, and its gcc does not build under an @.
_AWKWARD = re.compile(r"""[\s:@#$%&;'"()]""")


def check_buildroot(request: Request, arch: Variant) -> None:
    """Whatever can be refused without running Buildroot."""
    _tree(request)
    _wanted_options(request, arch)
    _downloads()
    if awkward := _AWKWARD.search(str(cache_dir())):
        raise FarmError(
            f"Buildroot cannot work under {cache_dir()}, because of the {awkward[0]!r}; "
            "set FAULTFARM_CACHE to a path without that character"
        )


def from_buildroot(request: Request, arch: Variant, progress: Progress) -> Path:
    """The image, as an uncompressed cpio."""
    tree, options, downloads = _tree(request), _wanted_options(request, arch), _downloads()
    buildroot = Snapshot.of(tree, without=[*_leftovers(tree), downloads, cache_dir().resolve()])
    external = Snapshot.of(BR2_EXTERNAL)
    workloads = Snapshot.of(WORKLOADS, without=[WORKLOADS / "build"])
    fragment, named = kconfig.render(options), _named_files(options)
    base_key = digest(arch.name, buildroot.entries, external.entries, fragment, named)
    recipe = Recipe(arch, buildroot, external, workloads, options, downloads, base_key)
    entry = checked(
        "rootfs",
        digest(base_key, workloads.entries),
        lambda entry: build_image(recipe, entry, progress),
        adopts=True,
    )
    # Again, since the same fragment may have been built when an option was only optional.
    kconfig.check_config(options, kconfig.read_config(entry / "config", BUILDROOT), arch, BUILDROOT)
    return entry / "rootfs.cpio"


def _tree(request: Request) -> Path:
    if not request.buildroot:
        raise InputError(f"--rootfs buildroot needs a Buildroot source tree. {_HOW_TO_GET}")
    tree = Path(request.buildroot).resolve()
    makefile = tree / "Makefile"
    if not makefile.is_file() or "BR2_VERSION" not in files.read_text(makefile):
        problem = "is not an unpacked Buildroot source tree" if tree.exists() else "does not exist"
        raise InputError(f"{request.buildroot} {problem}. {_HOW_TO_GET}")
    return tree


def _wanted_options(request: Request, arch: Variant) -> list[Option]:
    """The defconfig, then the user's. The last word wins, in a Kconfig choice too."""
    defconfig = BR2_EXTERNAL / "configs" / f"faultfarm_{arch.base}_defconfig"
    architecture, *ours = kconfig.given_options([str(defconfig)], BUILDROOT)
    theirs = kconfig.given_options(request.buildroot_config, BUILDROOT)
    for option in theirs:
        if option.name == "BR2_DL_DIR":
            raise InputError(f"{option.origin}: set BR2_DL_DIR in the environment instead")
        if option.name in (_CPIO, architecture.name) and option.value != "y":
            raise InputError(f"{option.origin}: the {arch.name} guest needs {option.name}=y")
    if theirs:  # another toolchain, CPU or compressor displaces ours without naming it
        ours = [replace(option, optional=not _is_essential(option)) for option in ours]
    return list({option.name: option for option in [architecture, *ours, *theirs]}.values())


def _is_essential(option: Option) -> bool:
    return option.name == _CPIO or option.name.startswith("BR2_PACKAGE_")


def _downloads() -> Path:
    """Left to itself, Buildroot downloads into its own tree."""
    setting = os.environ.get("BR2_DL_DIR", "").strip()
    if not setting:
        return cache_dir("buildroot", "downloads")
    folder = Path(setting).expanduser().resolve()
    if awkward := _AWKWARD.search(str(folder)):
        raise InputError(f"Buildroot cannot use BR2_DL_DIR={folder}, because of the {awkward[0]!r}")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"BR2_DL_DIR={folder} is not a folder")
    return folder


def _leftovers(tree: Path) -> list[Path]:
    """What git, the user's own builds and a faultfarm run from there have put in the tree."""
    return [
        path
        for path in tree.iterdir()
        if path.name.startswith(".")
        or path.name in ("dl", "output", "results")
        or os.access(path / ".br2-external.mk", os.F_OK)  # an O= folder of any name
    ]


def _named_files(options: list[Option]) -> list[object]:
    """The contents of the overlays, patches and scripts that options name by absolute path."""
    values = [option.value.strip('"') for option in options if _NAMES_FILES.search(option.name)]
    paths = [Path(word) for value in values for word in value.split() if word.startswith("/")]
    return [
        Snapshot.of(path).entries if path.is_dir() else digest(path)
        for path in paths
        if path.exists()
    ]
