"""Takes shared libraries out of Debian's packages, without installing anything."""

from __future__ import annotations

import hashlib
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .environment import UNPACKED, locked, output, run

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# The machine's own settings, such as its proxy, still apply. Its hooks and its state do not.
APT_SETTINGS = """\
Dir::Etc::SourceList "{work}/sources.list";
Dir::Etc::SourceParts "{work}/empty";
Dir::Etc::Preferences "{work}/preferences";
Dir::Etc::PreferencesParts "{work}/empty";
Dir::State "{work}";
Dir::State::Lists "{work}/lists";
Dir::State::Status "{work}/status";
Dir::Cache "{work}";
APT::Default-Release "{suite}";
APT::Get::AllowUnauthenticated "false";
APT::Install-Recommends "false";
APT::Update::Error-Mode "any";
Acquire::AllowInsecureRepositories "false";
Acquire::http::Timeout "30";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""


class Unavailable(Exception):
    """This machine cannot get the packages. The message says why."""


@dataclass(frozen=True)
class Bundle:
    """A set of Debian's libraries, which is kept in one folder with all that they link to."""

    name: str
    suites: tuple[str, ...]  # The last is preferred.
    packages: tuple[str, ...]
    libraries: tuple[str, ...]
    dependencies: bool = True  # If false, only the named packages are fetched.

    def folder(self) -> Path:
        """Returns the folder of the libraries, after fetching them if this is their first use."""
        folder = UNPACKED / f"{self.name}-{hashlib.sha256(repr(self).encode()).hexdigest()[:8]}"
        if folder.exists():
            return folder
        with locked(UNPACKED / "lock"), tempfile.TemporaryDirectory(dir=UNPACKED) as name:
            if not folder.exists():
                print(f"Unpacking {', '.join(self.packages)} in {folder}", file=sys.stderr)
                work = Path(name)
                for package in download(self.suites, self.packages, work, self.dependencies):
                    run("dpkg-deb", "--extract", package, work / "root")
                _collect(self.libraries, work / "root", work / "bundle")
                (work / "bundle").rename(folder)
        return folder


def _mirror() -> str:
    """Finds the address of Debian's archive among the sources that APT is configured with."""
    release = Path("/etc/os-release")
    lines = release.read_text().splitlines() if release.exists() else []
    system = {name: value.strip('"') for name, _, value in (line.partition("=") for line in lines)}
    if system.get("ID") != "debian" or not KEYRING.exists():
        name = system.get("PRETTY_NAME", platform.system())
        raise Unavailable(f"it comes from Debian's archive, whose mirror and keys {name} lacks")
    # Labels are known only once `apt-get update` has run.
    suite = f"Release: {system.get('VERSION_CODENAME')}"
    for query in (["Label: Debian"], ["--no-release-info", suite, "Component: main"]):
        if found := output("apt-get", "indextargets", "--format", "$(REPO_URI)", *query).split():
            return found[0]
    raise Unavailable("APT's sources name no mirror of Debian's archive")


def download(
    suites: Sequence[str],
    packages: Sequence[str],
    work: Path,
    dependencies: bool = True,
    architecture: str | None = None,
) -> list[Path]:
    """Fetches the packages with a private APT state. APT checks their signatures and hashes."""
    mirror = _mirror()
    for name in ("empty", "lists/partial", "archives/partial"):
        (work / name).mkdir(parents=True)
    (work / "status").touch()
    options = f"[signed-by={KEYRING} target=Packages]"
    sources = [f"deb {options} {mirror} {suite} main\n" for suite in suites]
    (work / "sources.list").write_text("".join(sources))
    settings = APT_SETTINGS.format(work=work, suite=suites[-1])
    if architecture:
        settings += f'APT::Architecture "{architecture}";\nAPT::Architectures "{architecture}";\n'
    (work / "apt.conf").write_text(settings)
    fetch = ["install", "--download-only"] if dependencies else ["download"]
    for arguments in (["update"], [*fetch, *packages]):
        command = ["apt-get", "-qq", "-c", str(work / "apt.conf"), *arguments]
        result = subprocess.run(command, cwd=work / "archives", capture_output=True, text=True)
        if result.returncode:
            errors = [line for line in result.stderr.splitlines() if line.startswith("E:")]
            raise Unavailable(f"apt-get {arguments[0]} failed: {(errors or [result.stderr])[0]}")
    return sorted(work.glob("archives/*.deb"))


def _collect(libraries: tuple[str, ...], root: Path, target: Path) -> None:
    """Copies the libraries out of the tree `root`, with those in it that they link to."""
    # The only absolute link, to the dynamic linker, would lead out of the tree.
    paths = (path for path in sorted(root.rglob("*.so*")) if root in path.resolve().parents)
    available = {path.name: path for path in paths}
    if missing := [name for name in libraries if name not in available]:
        raise SystemExit(f"dev: Debian's packages do not hold {', '.join(missing)}")
    target.mkdir()
    wanted = list(libraries)
    for name in wanted:
        shutil.copy(available[name], target / name)
        needed = output("patchelf", "--print-needed", target / name).split()
        wanted.extend(other for other in needed if other in available and other not in wanted)
    for name in libraries:
        # An RPATH, unlike a RUNPATH, also serves the libraries that this one brings in, and comes
        # before the program's own, which leads to the toolchain's.
        run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", target / name)
