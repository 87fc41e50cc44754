"""Makes those of a target's wheels that are out of date, and prints the paths of all of them.

The one argument is the target's name. Its build, and the native build's stubs, must be up to date.
"""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..environment import BUILD, ROOT, output
from ..targets import TARGETS, Target
from .contents import stage_cpu, stage_pumice


def _write_archive(stage: Path, wheel: Path, folder: Path) -> None:
    """Zips the command, the C library and their licences, for those who have no Python."""
    name, version, *_, platform = wheel.stem.split("-")
    root = stage.with_name(f"{name}-{version}-{platform}")
    for part in ("bin", "include", "lib", "licenses"):
        shutil.copytree(stage / "pumice" / part, root / part)
    shutil.copy(ROOT / "LICENSE", root)
    archive = Path(shutil.make_archive(str(root), "zip", root.parent, root.name))
    archive.rename(folder / archive.name)


def _make(
    name: str, lay_out: Callable[[Path, Target], None], inputs: list[Path], target: Target
) -> None:
    """Makes a wheel, unless it is newer than all that goes into it."""
    # With a folder for each cross target, dist/*.whl names just what this machine can install.
    folder = ROOT / "dist" if target.is_native else ROOT / "dist" / target.name
    inputs = [*inputs, *Path(__file__).parent.glob("*.py"), ROOT / "pyproject.toml"]
    inputs += target.environment.glob("conda-meta/*.json")
    newest = max(path.stat().st_mtime for path in inputs if path.is_file())
    for stale in [path for path in folder.glob(f"{name}-*") if path.stat().st_mtime < newest]:
        stale.unlink()
    if not any(folder.glob(f"{name}-*.whl")):
        print(f"Packing {name}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as work:
            stage = Path(work, "stage")
            lay_out(stage, target)
            output(sys.executable, "-m", "wheel", "pack", f"--dest-dir={work}", stage)
            (wheel,) = Path(work).glob("*.whl")
            if target.is_windows:
                _write_archive(stage, wheel, folder)
            wheel.rename(folder / wheel.name)
    print(*sorted(folder.glob(f"{name}-*")), sep="\n")


def main(target: Target) -> None:
    inputs = [ROOT / "LICENSE", *BUILD.glob("python/pumice/_core/**/*.pyi")]
    for pattern in ("lib/libpumice*", "bin/*", "python/pumice/*", "cmake_install.cmake"):
        inputs += target.build.glob(pattern)
    for pattern in ("python/pumice/**/*.py", "cmake/*", "include/pumice/*.h"):
        inputs += ROOT.glob(pattern)
    _make("pumice", stage_pumice, inputs, target)
    # lavapipe comes from conda-forge, and is installed for this machine alone.
    if target.is_native:
        _make("pumice_cpu", stage_cpu, [], target)


if __name__ == "__main__":
    main(TARGETS[sys.argv[1]])
