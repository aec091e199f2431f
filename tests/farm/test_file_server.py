"""The built-in server of a lab's artifacts."""

import httpx
import pytest

from faultfarm.errors import FarmError
from faultfarm.targets.lava.artifacts import ArtifactStore
from faultfarm.targets.lava.settings import Artifacts


def get(url):
    return httpx.get(url, trust_env=False, follow_redirects=True).content


def test_it_lists_nothing_and_stops_with_the_last_run(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTFARM_CACHE", str(tmp_path))
    one, two = (ArtifactStore(Artifacts(), name) for name in ("one", "two"))
    try:
        first, second = one.publish("kernel", b"1").url, two.publish("kernel", b"2").url
        assert (get(first), get(second)) == (b"1", b"2")
        assert [get(first.rsplit("/", depth)[0]) for depth in (1, 2, 3)] == [b""] * 3
        taken = Artifacts(port=httpx.URL(first).port)
        with pytest.raises(FarmError, match="cannot serve artifacts"):
            ArtifactStore(taken, "three").serve()
        one.clear()
        assert get(second) == b"2"
    finally:
        one.clear()
        two.clear()
    with pytest.raises(httpx.ConnectError):
        get(second)
    try:  # a resumed run's jobs know the old address
        assert one.publish("kernel", b"1").url == first
        assert get(first) == b"1"
    finally:
        one.clear()
