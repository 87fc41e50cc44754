"""Runs the fenced code blocks of one Markdown page, in order, in the current folder.

docs/developing.md says what happens to each kind of block.
"""

import contextlib
import importlib.util
import io
import json
import os
import re
import subprocess
import sys
import types
from pathlib import Path

from pages import ROOT, blocks

import pumice

FILE_NAME = re.compile(r"(?://|#) ([\w./-]+\.\w+)\n")
CPP_HEADERS = ("array", "cstdint", "cstdio", "iostream", "numeric", "string", "vector")


def run_program(*command):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        sys.exit(f"{result.stdout}exit status {result.returncode}")
    return result.stdout


def compile_and_run(code, *compiler):
    libraries = Path(os.environ["PUMICE_PROGRAMS"]).with_name("lib")
    command = [*compiler, f"-I{ROOT}/include", "-", "-oblock"]
    command += [
        f"-isystem{sys.prefix}/include",  # Vulkan's header is there.
        f"-L{libraries}",
        f"-Wl,-rpath,{libraries},-rpath-link,{sys.prefix}/lib",
        "-lpumice",
    ]
    subprocess.run(command, input=code, text=True, check=True)
    return run_program("./block")


def run_cpp(code):
    if not re.search(r"\bint main\(", code):
        includes = [f"#include <{header}>\n" for header in ("pumice/pumice.hpp", *CPP_HEADERS)]
        includes += re.findall(r"^#include.*\n", code, re.MULTILINE)
        code = "".join(includes) + f"int main() {{\n{code}}}\n"
    return compile_and_run(code, os.environ["CXX"], "-std=c++20", "-xc++")


def run_python(block, page):
    code = compile("\n" * block.line + block.code, page, "exec")
    module = block.mark.removeprefix("needs=")
    if module and not importlib.util.find_spec(module):
        return f"only parsed, since {module} is not installed\n"
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        exec(code, vars(sys.modules["__main__"]))
    return printed.getvalue()


def check_excerpt(block, whole):
    if block.code.rstrip() not in whole:
        sys.exit(f"this block is no part of:\n{whole}")


def run_block(block, page, printed_before):
    """Does what the block's kind asks for, and returns what it prints."""
    if named := FILE_NAME.match(block.code):
        path = Path(named[1])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block.code)
        return ""
    match block.language, block.mark:
        case "python", mark if not mark or mark.startswith("needs="):
            return run_python(block, page)
        case "sh", "":
            return run_program("bash", "-e", "-o", "pipefail", "-c", block.code)
        case "cpp", "":
            return run_cpp(block.code)
        case "c", "":
            strict = ("-std=c99", "-pedantic", "-Wall", "-Werror")
            return compile_and_run(block.code, os.environ["CXX"], *strict, "-xc")
        case "wgsl" | "glsl" | "slang" | "hlsl", "":
            pumice.Shader(block.code, language=block.language)
        case "json", "":
            json.loads(block.code)
        case "cmake", "":
            check_excerpt(block, (ROOT / "tests/install/consumer/CMakeLists.txt").read_text())
        case "text", "output":
            check_excerpt(block, printed_before)
        case "text" | "console", "":
            pass
        case _:
            sys.exit("cannot run a block of this kind: name its file, or mark it as text")
    return ""


def main(page):
    sys.path[0] = os.getcwd()
    runner, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    printed = ""
    for block in blocks(page):
        print(f"{page}:{block.line}", flush=True)
        printed = run_block(block, page, printed)
        print(printed, end="")
    sys.modules["__main__"] = runner


if __name__ == "__main__":
    main(Path(sys.argv[1]))
