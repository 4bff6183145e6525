"""Imports run one way, and the commands that must start quickly import little."""

import ast
import subprocess
import sys
from pathlib import Path

import genremilter

PACKAGE = Path(genremilter.__file__).parent
# A layer may import those after it, but not the others of its own rank.
RANKS = [
    {"__main__"},
    {"cli"},
    {"server", "replay", "checks"},
    {"feedback", "mta"},
    {"personal", "explanation"},
    {"scoring", "settings"},
    {"store"},
    {"model", "features"},
    {"message"},
    {"accounts", "errors", "lists", "__init__"},
]
RANK = {layer: rank for rank, layers in enumerate(RANKS) for layer in layers}


def imported_layers(source):
    for node in ast.walk(ast.parse(source.read_text())):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{source} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("genremilter."))


def test_imports_run_one_way():
    edges = {
        (source.relative_to(PACKAGE).parts[0].removesuffix(".py"), layer)
        for source in PACKAGE.rglob("*.py")
        for layer in imported_layers(source)
    }
    assert ("cli", "server") in edges
    assert [(own, to) for own, to in edges if own != to and RANK[to] <= RANK[own]] == []
    assert {to for own, to in edges if own == "model"} == {"model"}


def test_classify_does_not_import_the_database():
    check = "import sys, genremilter.cli.classify; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
