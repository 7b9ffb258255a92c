"""The tests run beside many more packages than a user installs, so a missing dependency would not show."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
NODES = [node for path in (ROOT / "src").rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
DISTRIBUTIONS = {  # where the name differs, or the package is a fixed part of another
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "pydantic": "fastapi",
    "starlette": "fastapi",
}


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for extra, lines in project["optional-dependencies"].items() if extra != "dev" for line in lines]
    declared = {re.split(r"[^\w-]", line)[0] for line in project["dependencies"] + extras}
    modules = [alias.name for node in NODES if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in NODES if isinstance(node, ast.ImportFrom) and not node.level]
    foreign = {module.split(".")[0] for module in modules} - sys.stdlib_module_names - {"viewfill"}
    assert {DISTRIBUTIONS.get(name, name.replace("_", "-")) for name in foreign} - declared == set()


def test_no_kernel_needs_scipy():
    """Numba takes its linear algebra from SciPy."""
    functions = [node for node in NODES if isinstance(node, ast.FunctionDef)]
    kernels = [node for node in functions if "kernel" in map(ast.unparse, node.decorator_list)]
    assert kernels
    for node in kernels:
        assert not re.search(r" @=? |\.v?dot\(|linalg|np\.(cov|correlate|convolve)", ast.unparse(node)), node.name
