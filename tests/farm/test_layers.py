"""The shape of the package: imports run one way, and each class name means one thing."""

import ast
import graphlib
from collections import Counter
from pathlib import Path

import faultfarm
from faultfarm.aliases import ALIASES

PACKAGE = Path(faultfarm.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text()
    )
    for path in PACKAGE.rglob("*.py")
}

# Each may import its own layer and those before it.
LAYERS = [
    {"errors", "run_files", "system"},
    {"model"},
    {"kernel"},
    {"suites", "console"},
    {"guest", "instruments"},
    {"archive"},
    {"targets", "verdicts"},
    {"engine"},
    {"compare", "bisect", "hunt", "interactive"},
    {"report", "site"},
    {"push"},
    {"cli", "api", "pytest_plugin", "aliases", "__init__", "__main__"},
]


def imports(tree):
    """Each module, with the name taken from it. Those inside functions count too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "faultfarm":
            module = node.module.removeprefix("faultfarm").lstrip(".")
            for alias in node.names:
                inner = f"{module}.{alias.name}".lstrip(".")
                yield (inner, None) if inner in MODULES else (module, alias.name)
        elif isinstance(node, ast.Import):
            names = (alias.name.partition("faultfarm.") for alias in node.names)
            yield from ((rest, None) for before, found, rest in names if found and not before)


GRAPH = {name: {module for module, _ in imports(tree)} for name, tree in MODULES.items()}


def top(module):
    return module.partition(".")[0]


def test_no_layer_imports_a_later_one():
    place = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    edges = [(name, other) for name, others in GRAPH.items() for other in others]
    assert ("engine.arch_run", "kernel.build.kernel") in edges
    assert [(a, b) for a, b in edges if place[top(a)] < place[top(b)]] == []


def test_there_are_few_layers_and_few_loose_modules():
    assert len(LAYERS) <= 12
    assert len(list(PACKAGE.glob("*.py"))) <= 8


def test_neither_modules_nor_packages_import_in_a_circle():
    packages = {}
    for name, others in GRAPH.items():
        packages.setdefault(top(name), set()).update({*map(top, others)} - {top(name)})
    for graph in (GRAPH, packages):
        assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_the_engine_knows_no_particular_target_or_instrument():
    used = {other for name in GRAPH if top(name) == "engine" for other in GRAPH[name]}
    interfaces = {"targets.base", "targets.guest", "instruments.base", "instruments.group"}
    assert {name for name in used if top(name) in ("targets", "instruments")} == interfaces


def test_no_class_name_is_defined_twice():
    classes = (n for tree in MODULES.values() for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, count in Counter(n.name for n in classes).items() if count > 1] == []


def test_the_package_uses_none_of_its_old_names():
    used = {f"{module}:{name}" for tree in MODULES.values() for module, name in imports(tree)}
    assert used.isdisjoint(ALIASES)
    assert set().union(*GRAPH.values()) <= MODULES.keys()
