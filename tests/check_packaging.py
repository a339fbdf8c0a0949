"""Installs the project in every way that users do, each in a clean environment outside the checkout.

Run by `make test-packaging`. It runs the suite three times, so pytest does not collect it.
"""

import argparse
import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
import tomllib
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
GROUPS = SETTINGS["dependency-groups"]
#: sklearn-compat, which imbalanced-learn needs, caps scikit-learn below this release. It needs Python 3.12.
UNCAPPED = "scikit-learn>=1.10"
#: With older libraries, their own tables are refused in clear words, and a pandas frame still works.
TOO_OLD = """
import pandas, polars, pyarrow, pytest, fastsmote

data, y = {"x": [1.0, 2.0, 3.0], "word": ["a", "b", "c"]}, [0, 0, 1]
frame = pandas.DataFrame(data).astype({"word": "string[pyarrow]"})
assert len(fastsmote.RandomOverSampler().fit_resample(frame, y)[0]) == 4
for X in (polars.DataFrame(data), pyarrow.table(data)):
    with pytest.raises(ImportError, match="or newer"):
        fastsmote.RandomOverSampler().fit_resample(X, y)
"""


def run(*command, cwd):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYO3_PYTHON")
    }
    subprocess.run([str(word) for word in command], cwd=cwd, env=environment, check=True)


class Environment:
    """A new virtual environment with `requirements`, in which the README's first example has run."""

    def __init__(self, folder, python, *requirements):
        self.folder = folder
        self.python = folder / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
        run(python, "-m", "venv", "venv", cwd=folder)
        self.install(*requirements)
        self.run("-c", re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1])

    def run(self, *arguments):
        run(self.python, *arguments, cwd=self.folder)

    def install(self, *requirements):
        self.run("-m", "pip", "install", "--quiet", *requirements)

    def test(self, *paths):
        self.run("-m", "pytest", "--quiet", *(ROOT / "tests" / path for path in paths))

    def test_all(self):
        self.run("-m", "pytest", "--quiet", "-n", "2", "--dist", "loadgroup", ROOT / "tests")


class Stages:
    """Each stage is a method, and shares only the built wheel with the others."""

    NAMES = ("wheel", "sdist", "git", "oldest", "containers", "newest", "uncapped", "frameworks")

    def __init__(self, scratch, newest_python):
        self._scratch = scratch
        self._newest_python = newest_python

    def wheel(self):
        assert sys.platform != "linux" or "manylinux" in self._wheel.name, self._wheel.name
        self._install(sys.executable, self._wheel)

    def sdist(self):
        self._maturin("sdist")
        [sdist] = self._scratch.glob("*.tar.gz")
        self._install(sys.executable, "--no-cache-dir", sdist)

    def git(self):
        self._install(sys.executable, "--no-cache-dir", f"git+{ROOT.as_uri()}")

    def oldest(self):
        self._with_oldest().test_all()

    def containers(self):
        """The whole suite needs a newer PyArrow than users do, so the oldest one gets tests of its own."""
        environment = self._with_oldest()
        oldest = runpy.run_path(ROOT / "python" / "fastsmote" / "_tables" / "versions.py")["OLDEST"]
        environment.install("--no-deps", *(f"{package}=={version}" for package, version in oldest.items()))
        environment.test("tables/test_column_types.py", "tables/test_blanks.py")
        environment.install("--no-deps", "polars==0.20.31", "pyarrow==12.0.1")
        environment.run("-c", TOO_OLD)

    def newest(self):
        self._with_newest().test_all()

    def uncapped(self):
        environment = self._with_newest()
        environment.install("--no-deps", "--upgrade", UNCAPPED)
        environment.test_all()

    def frameworks(self):
        self._install(sys.executable, self._wheel, *GROUPS["frameworks"]).test("check_frameworks.py")

    @cached_property
    def _wheel(self):
        self._maturin("build", "--quiet", "--release")
        [wheel] = self._scratch.glob("*abi3*.whl")
        return wheel

    def _maturin(self, *arguments):
        run(sys.executable, "-m", "maturin", *arguments, "--out", self._scratch, cwd=ROOT)

    def _install(self, python, *requirements):
        return Environment(Path(tempfile.mkdtemp(dir=self._scratch)), python, *requirements)

    def _with_oldest(self):
        project = SETTINGS["project"]
        extras = project["optional-dependencies"]
        declared = [*project["dependencies"], *extras["dask"], *extras["study"], *GROUPS["test"]]
        pins = [re.sub(r">=([\d.]+)[^;]*", r"==\1", item) for item in declared]
        return self._install(sys.executable, f"{self._wheel}[dask,study]", *pins)

    def _with_newest(self):
        return self._install(self._newest_python, f"{self._wheel}[dask,study]", *GROUPS["test"])


def newest_python():
    """The highest python3.N on the path that starts, or else this one."""
    for minor in range(30, sys.version_info.minor, -1):
        path = shutil.which(f"python3.{minor}")
        if path and subprocess.run([path, "--version"], capture_output=True).returncode == 0:
            return path
    return sys.executable


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"any of {', '.join(Stages.NAMES)}; all by default")
    parser.add_argument(
        "--newest", help="the Python for the newest dependencies; found on the path by default"
    )
    args = parser.parse_args()
    names = args.stages or Stages.NAMES
    python = args.newest or newest_python()
    if unknown := set(names) - set(Stages.NAMES):
        parser.error(f"there is no stage {', '.join(sorted(unknown))}")
    if "uncapped" in names and python == sys.executable and sys.version_info < (3, 12):
        parser.error(f"{UNCAPPED} needs Python 3.12 or newer. Name one with --newest, or NEWEST= for make.")

    failed = []
    with tempfile.TemporaryDirectory() as folder:
        # The three builds share their compiled dependencies.
        os.environ.setdefault("CARGO_TARGET_DIR", str(Path(folder) / "target"))
        stages = Stages(Path(folder), python)
        for name in names:
            print(f"== {name}", flush=True)
            try:
                getattr(stages, name)()
            except subprocess.CalledProcessError as error:
                print(error, flush=True)
                failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
