"""--target recording:FILE plays a saved console instead of booting."""

from contextlib import nullcontext
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.targets.base import Machine, Target
from faultfarm.targets.guest import Guest


class RecordedGuest(Guest):
    machine, timing = "a recording", "board"

    def __init__(self, path):
        self.chunks = [path.read_bytes()]

    def read(self, seconds):
        return self.chunks.pop() if self.chunks else None


class Player(Machine):
    def __init__(self, arch, path):
        super().__init__(arch)
        self.path = path

    def boot_arguments(self):
        return "console=ttyUSB0"

    def boot(self, spec):
        return nullcontext(RecordedGuest(self.path))


class Recording(Target):
    name = "recording"

    @property
    def path(self):
        return Path(self.request.target.partition(":")[2])

    def check(self):
        super().check()
        if not self.path.is_file():
            raise InputError(f"there is no recording {self.path}")

    def machine(self, arch):
        return Player(arch, self.path)
