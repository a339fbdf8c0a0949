"""Installs the project in every way that users do, each in a clean environment outside the checkout.

Run by `make test-packaging`. It takes several minutes, so pytest does not collect it.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command, cwd):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYO3_PYTHON")
    }
    subprocess.run([str(word) for word in command], cwd=cwd, env=environment, check=True)


def install(scratch, name, python, *requirements):
    """Install `requirements` afresh, run the README's first example, and return that Python."""
    print(f"== {name}", flush=True)
    run(python, "-m", "venv", name, cwd=scratch)
    own = scratch / name / ("Scripts" if os.name == "nt" else "bin") / "python"
    run(own, "-m", "pip", "install", "--quiet", *requirements, cwd=scratch)
    run(
        own,
        "-c",
        re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1],
        cwd=scratch,
    )
    return own


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--newest", default=sys.executable, help="the newest Python at hand")
    args = parser.parse_args()
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    project, tools = settings["project"], settings["dependency-groups"]["test"]
    declared = [
        *project["dependencies"],
        *(item for name in ("dask", "study") for item in project["optional-dependencies"][name]),
    ]
    oldest = [re.sub(r">=([\d.]+).*", r"==\1", item) for item in [*declared, *tools]]

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run(sys.executable, "-m", "maturin", "build", "--quiet", "--release", "--out", scratch, cwd=ROOT)
        run(sys.executable, "-m", "maturin", "sdist", "--out", scratch, cwd=ROOT)
        [wheel], [sdist] = scratch.glob("*abi3*.whl"), scratch.glob("*.tar.gz")
        assert sys.platform != "linux" or "manylinux" in wheel.name, wheel.name
        install(scratch, "wheel", sys.executable, wheel)
        install(scratch, "sdist", sys.executable, "--no-cache-dir", sdist)
        install(scratch, "git", sys.executable, "--no-cache-dir", f"git+{ROOT.as_uri()}")
        for name, python, requirements in (
            ("oldest", sys.executable, oldest),
            ("newest", args.newest, tools),
        ):
            own = install(scratch, name, python, f"{wheel}[dask,study]", *requirements)
            run(own, "-m", "pytest", "--quiet", "-n", "2", "--dist", "loadgroup", ROOT / "tests", cwd=scratch)


if __name__ == "__main__":
    main()
