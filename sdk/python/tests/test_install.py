"""Installs the package as users do, outside the checkout, and runs the README against the real server."""

import re
import shutil
import subprocess
import sys
import venv

import pytest

from pools import Pool, process
from server import SDK

WORKER, CLIENT, TEST = re.findall(r"```python\n(.*?)```", (SDK / "README.md").read_text(), re.DOTALL)[:3]


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    copy = folder / "repository" / "sdk" / "python"
    shutil.copytree(SDK, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    git = ["git", "-C", folder / "repository", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in ("init", "add .", "commit -m test"):
        run(*git, *command.split())
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, copy)
    return {
        "wheel": next(folder.glob("*.whl")),
        "sdist": next(folder.glob("*.tar.gz")),
        "git": f"git+file://{folder}/repository#subdirectory=sdk/python",
    }


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """The sources share an environment, so that the dependencies are installed once."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    return folder / "bin" / "python"


@pytest.fixture(scope="module")
def refunds(server):
    pool = Pool.create(server, "refunds")
    with pool.client:
        yield pool


@pytest.mark.timeout(180)
@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_the_readme_runs_once_installed(source, sources, python, refunds, tmp_path):
    for installed in python.parents[1].glob("lib/*/site-packages/houston*"):
        shutil.rmtree(installed)
    pip = [sys.executable, "-m", "pip", "--python", python, "--disable-pip-version-check"]
    run(*pip, "install", "--no-compile", "--constraint", SDK / "requirements.txt", sources[source])
    assert any(python.parents[1].glob("lib/*/site-packages/houston/py.typed"))

    (tmp_path / "refunds.py").write_text(WORKER)
    outside = {"cwd": tmp_path, "env": refunds.env(tmp_path, PYTHONDONTWRITEBYTECODE="")}
    with process(python, "refunds.py", **outside) as worker:
        assert run(python, "-c", CLIENT + TEST + "test_no_crash_refunds_twice()", **outside).startswith("Done\n")
        worker.terminate()
        assert (worker.stdout.read(), worker.wait()) == ("refunding 40\n", 0)
