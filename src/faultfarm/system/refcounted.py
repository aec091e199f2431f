"""What the threads of a run hold together: the first to come opens it, the last to go closes it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")


class RefCounted(Generic[T]):
    _value: T

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._held = ExitStack()
        self._key: object = None
        self._users = 0

    @property
    def is_open(self) -> bool:
        return self._users > 0

    @contextmanager
    def joined(
        self, opener: Callable[[], AbstractContextManager[T]], key: object = None
    ) -> Iterator[T]:
        """A thread with another `key` waits until the present users have gone."""
        with self._changed:
            self._changed.wait_for(lambda: not self.is_open or self._key == key)
            if not self.is_open:
                self._value, self._key = self._held.enter_context(opener()), key
            self._users += 1
        try:
            yield self._value
        finally:
            with self._changed:
                self._users -= 1
                if not self.is_open:
                    self._changed.notify_all()
                    self._held.close()
