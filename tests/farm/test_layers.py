"""Dependency runs one way."""

import ast
from pathlib import Path

import faultfarm

PACKAGE = Path(faultfarm.__file__).parent

# Each may import only those before it.
LAYERS = [
    *("__init__", "errors", "paths", "data_model", "harmless", "wording", "addresses", "arch"),
    *("shelving", "sharing", "interrupts", "process", "locks", "files", "cache", "unarchived"),
    *("debian", "host"),
    *("request", "model", "progress"),
    *("source", "build", "suites", "guest", "console", "targets", "lava", "requirements"),
    *("verdicts", "compare", "bisect", "push_model", "archive", "running"),
    *("report", "index", "site", "push", "upkeep"),
    *("engine", "cli", "pytest_plugin", "__main__"),
]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *rest in (f"{prefix}{alias.name}".split(".") for alias in node.names):
                if package == "faultfarm" and rest:
                    yield rest[0]


def test_no_layer_imports_a_later_one():
    edges = {
        (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), other)
        for path in PACKAGE.rglob("*.py")
        for other in imported_by(path)
    }
    assert ("engine", "build") in edges
    assert [edge for edge in edges if LAYERS.index(edge[0]) < LAYERS.index(edge[1])] == []
