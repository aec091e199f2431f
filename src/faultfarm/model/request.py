"""What the user asked for: all that it takes to repeat a run. options.py declares the fields."""

import shlex
from collections.abc import Iterator
from typing import Any, Self

from pydantic import ConfigDict, Field

from faultfarm.model.base import DataModel
from faultfarm.model.options import (
    DEFAULT_SERIES,
    DEFAULT_SOURCE,
    OPTIONS,
    Group,
    KernelOptions,
    OptionSpec,
    RunOptions,
)

# A request keys the bisections and lab runs that wait. The key always has these fields, in this
# order, and has any other only if it is set. So a new option does not strand waiting work.
_ALWAYS_IN_KEY = (
    *("kernel", "source", "rev", "series", "patches", "flavor", "kconfig", "append", "arches"),
    *("target", "tags", "priority", "accel", "rootfs", "buildroot", "buildroot_config", "cpus"),
    *("nodes", "memory_mib", "suites", "keyword", "seed", "fail_fast"),
)


class _Options(DataModel):
    model_config = ConfigDict(frozen=True)

    def key_fields(self) -> dict[str, Any]:
        always = {name: vars(self)[name] for name in _ALWAYS_IN_KEY if name in vars(self)}
        return always | self.added_key_fields()

    def added_key_fields(self) -> dict[str, Any]:
        added = (name for name in self._options() if name not in _ALWAYS_IN_KEY)
        return {name: vars(self)[name] for name in added if self.is_set(name)}

    def is_set(self, name: str) -> bool:
        """Whether the option differs from its default."""
        return bool(getattr(self, name) != type(self).model_fields[name].default)

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        return iter(self.key_fields().items())

    def arguments(self) -> list[str]:
        """Its own options as words of a command line."""
        words = [str(word) for pair in self._pairs() for word in pair]
        return words + self._flags()

    def _options(self) -> dict[str, OptionSpec]:
        return {name: option for name, option in OPTIONS.items() if name in vars(self)}

    def _pairs(self) -> Iterator[tuple[str, object]]:
        for name, option in self._options().items():
            if not option.is_flag and (option.is_always_repeated or self.is_set(name)):
                value = getattr(self, name)
                values = (
                    (value or [option.if_empty]) if isinstance(value, tuple | list) else [value]
                )
                yield from ((option.flag, each) for each in values if each is not None)

    def _flags(self) -> list[str]:
        return [o.flag for name, o in self._options().items() if o.is_flag and getattr(self, name)]

    def _labels(self) -> Iterator[tuple[int, str]]:
        for name, option in self._options().items():
            value = getattr(self, name)
            if option.history and self._is_in_history_key(name):
                words = value if isinstance(value, tuple) else [] if option.is_flag else [value]
                plain = " ".join([option.flag.lstrip("-"), *map(str, words)])
                yield (
                    option.history.place,
                    option.history.text(value) if option.history.text else plain,
                )

    def _is_in_history_key(self, name: str) -> bool:
        return self.is_set(name)


class KernelRequest(_Options, KernelOptions):
    def options(self) -> list[tuple[str, object]]:
        return list(self._pairs())

    def _pairs(self) -> Iterator[tuple[str, object]]:
        unused = ("--source", "--series", "--flavor") if self.build_dir else ()
        return (pair for pair in super()._pairs() if pair[0] not in unused)

    def _is_in_history_key(self, name: str) -> bool:
        if name == "series":
            return self.series != (DEFAULT_SERIES if self.source == DEFAULT_SOURCE else ())
        return name == "flavor" or self.is_set(name)


class Request(_Options, RunOptions):
    kernel: KernelRequest = KernelRequest()
    is_seed_drawn: bool = Field(False, exclude=True)  # so another seed would do as well

    def with_kernel(self, **changes: object) -> Self:
        return self.model_copy(update={"kernel": self.kernel.model_copy(update=changes)})

    def without(self, *groups: Group) -> Self:
        """For a command that does not take these groups of options."""
        names = (name for name, option in self._options().items() if option.group in groups)
        return self.model_copy(update={n: type(self).model_fields[n].default for n in names})

    def command(self) -> str:
        """The command that repeats the run."""
        words = [str(word) for pair in [*self.kernel._pairs(), *self._pairs()] for word in pair]
        return shlex.join(["faultfarm", "run", *words, *self.kernel._flags(), *self._flags()])

    def history_key(self) -> str:
        """All but the source that makes the results of two runs unfit to compare."""
        labels = [*self.kernel._labels(), *self._labels()]
        return ", ".join(text for _, text in sorted(labels))
