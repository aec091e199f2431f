"""What gdb needs for a kernel: types, that kernel's own sources, and its gdb scripts."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from faultfarm.errors import FarmError
from faultfarm.kernel.build.kernel import Kernel
from faultfarm.kernel.build.meter import BuildMeter
from faultfarm.kernel.build.recipe import KernelRecipe
from faultfarm.model.progress import Progress
from faultfarm.system.cache import checked, digest

# Compiling all with full debug information would take as long as the first build.
_WITH_TYPES = (
    "mm/% init/% arch/*/mm/% kernel/printk/printk.o kernel/fork.o kernel/panic.o "
    "kernel/sched/core.o lib/bug.o lib/maple_tree.o fs/userfaultfd.o fs/proc/task_mmu.o "
    "arch/*/kernel/traps.o arch/*/kernel/dumpstack.o arch/*/kernel/setup_percpu.o "
    "arch/*/kernel/cpu/common.o "
    # The kernel's gdb scripts look up constants and types in these.
    "kernel/irq/irqdesc.o kernel/time/hrtimer.o kernel/module/main.o fs/namespace.o"
)


def debug_info(
    recipe: KernelRecipe, kernel: Kernel, files: Iterable[str], progress: Progress
) -> Path:
    """A folder with vmlinux, vmlinux-gdb.py, and src/. `files` get types too."""
    objects = _WITH_TYPES.replace("*", recipe.arch.folder).split()
    more = {name[:-1] + "o" for name in files if re.fullmatch(r"[\w/.-]+\.c", name)}
    objects += sorted(name for name in more if not name.startswith("mm/") and name not in objects)

    def fill(entry: Path) -> None:
        with recipe.tree() as tree:
            activity = "compiling mm/ again, with types for gdb"
            meter = BuildMeter(progress, recipe.arch.name, activity)
            recipe.configure(tree)
            flags = f"CFLAGS_KERNEL=$(if $(filter {' '.join(objects)},$@),-g2)"
            tree.make(flags, "vmlinux", on_line=meter.on_line)
            if _functions(tree.path) != _functions(kernel.folder):
                raise FarmError("the kernel's functions moved when it was compiled with types")
            tree.make("scripts_gdb")
            shutil.copyfile(tree.checkout / "scripts/gdb/vmlinux-gdb.py", entry / "vmlinux-gdb.py")
            only_python = shutil.ignore_patterns(".*", "__pycache__")
            shutil.copytree(tree.path / "scripts/gdb", entry / "scripts/gdb", ignore=only_python)
            for name in kernel.inputs:
                if (tree.checkout / name).is_file():
                    (entry / "src" / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(tree.checkout / name, entry / "src" / name)
            # After the sources, or gdb warns that they are newer.
            shutil.copyfile(tree.path / "vmlinux", entry / "vmlinux")
            (entry / "checkout").write_text(str(tree.checkout))

    return checked("debuginfo", digest(kernel.folder.name, objects), fill)


def _functions(folder: Path) -> list[str]:
    lines = (folder / "System.map").read_text().splitlines()
    return sorted(line for line in lines if line[17:18] in "tT")
