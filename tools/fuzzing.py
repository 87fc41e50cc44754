"""./dev fuzz: runs libFuzzer's targets under ASan and UBSan, one after another."""

from __future__ import annotations

import argparse
import re
import resource
import shutil
import subprocess
from pathlib import Path

from .build import build, folder
from .environment import PROGRAMS, ROOT, STATE, run
from .testing import set_sanitizer_options

# The longest input of each, in bytes.
TARGETS = {
    "npy": 2048,
    "npz": 2048,
    "zarr": 2048,
    "csv": 512,
    "exif": 1024,
    "paths": 128,
    "directives": 1024,
    "rules": 512,
    "json": 2048,
    "glsl": 1024,
    "formats": 256,
    "spirv": 16384,
}
# No input is large enough to excuse more.
LIMITS = ["-timeout=10", "-malloc_limit_mb=64", "-rss_limit_mb=2048"]


def _dictionary(target: str, path: Path) -> None:
    """Gives the fuzzer the short strings of the parser's own source, which are its keywords."""
    sources = {
        "npy": ["io/npy_header.cpp"],
        "zarr": ["io/arrays/zarr_metadata.cpp", "io/arrays/codecs.cpp"],
        "directives": [
            f"testfile/parse/{it}.cpp" for it in ("directives", "inputs", "buffer_data")
        ],
        "rules": [f"testfile/check/{it}.cpp" for it in ("rules", "pattern", "regex")],
        "glsl": ["compile/glsl/scan.cpp"],
    }.get(target, [])
    text = "".join((ROOT / "src" / source).read_text() for source in sources)
    words = {*re.findall(r'"[!#-\[\]-~]{2,32}"', text), '"18446744073709551615"', '"4294967296"'}
    path.write_text("\n".join(sorted(words)))


def _figure(pattern: str, log: str) -> int:
    return int([0, *re.findall(pattern + r" *(\d+)", log)][-1])


def _fuzz(target: str, seconds: int) -> bool:
    """Runs one target, prints its figures, and returns whether it found nothing."""
    work = STATE / "fuzz" / target
    shutil.rmtree(work / "seeds", ignore_errors=True)
    for name in ("seeds", "corpus"):
        (work / name).mkdir(parents=True, exist_ok=True)
    run(PROGRAMS / "write_seeds", target, work / "seeds")
    _dictionary(target, work / "words")

    program = folder("address") / f"programs/fuzz_{target}"
    options = [f"-max_total_time={seconds}", f"-max_len={TARGETS[target]}", "-dict=words", *LIMITS]
    if target == "spirv":
        options.append("-mutate_depth=2")  # Each further edit is likely to make it invalid.
    command = [str(program), *options, "-print_final_stats=1", "-print_funcs=0", "corpus", "seeds"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with (work / "log").open("w") as file:
        status = subprocess.run(command, cwd=work, stdout=file, stderr=file).returncode
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    log = (work / "log").read_text(errors="replace")
    if status:
        print(re.split(r"^#\d+\t.*\n", log, flags=re.MULTILINE)[-1])
        print(f"== {target}: FAILED. To see it again, give {program} the input, which is in {work}")
        return False
    print(
        f"== {target}: nothing found in {_figure('number_of_executed_units:', log):,} runs "
        f"({_figure('accepted_inputs:', log):,} accepted), {used:.0f} s of processor time, "
        f"{_figure(' cov:', log):,} edges covered",
        flush=True,
    )
    return True


def fuzz(*arguments: str) -> int:
    """Runs the targets, or else all of them, and returns the exit status."""
    parser = argparse.ArgumentParser(prog="./dev fuzz")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target; 600 by default")
    options = parser.parse_args(arguments)
    if options.seconds < 1:
        parser.error("--seconds must be at least 1")
    for target in options.targets:
        if target not in TARGETS:
            parser.error(f"there is no target '{target}'. The targets are: {', '.join(TARGETS)}")
    targets = options.targets or list(TARGETS)
    build("write_seeds")
    build(*(f"fuzz_{target}" for target in targets), sanitizer="address")
    set_sanitizer_options()
    clean = [_fuzz(target, options.seconds) for target in targets]
    return 0 if all(clean) else 1
