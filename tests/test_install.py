"""The wheel and a git URL both install and run outside the checkout. Dependencies are borrowed from this
environment."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.conftest import ROOT, case_record, program, write_lines

pytestmark = pytest.mark.install

PACKAGES = ("curation_app", "db_migrations", "inference", "pipelines")


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_and_runs_elsewhere(tmp_path, film, source):
    copy = tmp_path / "copy"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, copy / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", copy)
        [target] = (tmp_path / "dist").glob("*.whl")
    else:
        for command in ("init", "add .", "-c user.name=Test -c user.email=test@example.test commit -m Test"):
            run(program("git"), *command.split(), cwd=copy)
        target = f"git+{copy.as_uri()}"

    venv.create(tmp_path / "env")
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        tmp_path / "env" / "bin" / "python",
        "install",
        "--no-deps",
        "--ignore-installed",
        target,
    )
    [site] = (tmp_path / "env").glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    shipped = [path.relative_to(copy) for package in PACKAGES for path in (copy / package).rglob("*.*")]
    assert [path for path in shipped if not (site / path).is_file()] == []
    assert str(site) in run(tmp_path / "env" / "bin" / "python", "-c", "import db_migrations; print(db_migrations)")
    cases = write_lines(tmp_path / "cases.jsonl", [case_record()])
    assert run(tmp_path / "env" / "bin" / "reelproof", "import", cases) == "Imported 1 case.\n"
