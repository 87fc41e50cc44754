"""Runs the fenced code blocks of one Markdown page, in order, in the current folder.

docs/developing.md says what happens to each kind of block.
"""

import json
import os
import re
import subprocess
import sys
import textwrap
import types
from pathlib import Path

import pumice

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^( *)```(\S*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?://|#) ([\w./-]+\.\w+)\n")
CPP_HEADERS = ("pumice/pumice.hpp", "array", "cstdint", "cstdio", "numeric", "string", "vector")


def run_cpp(code):
    if not re.search(r"\bint main\(", code):
        includes = [f"#include <{header}>\n" for header in CPP_HEADERS]
        includes += re.findall(r"^#include.*\n", code, re.MULTILINE)
        code = "".join(includes) + f"int main() {{\n{code}}}\n"
    libraries = Path(os.environ["PUMICE_PROGRAMS"]).with_name("lib")
    command = [os.environ["CXX"], "-std=c++20", f"-I{ROOT}/include", "-xc++", "-", "-oblock"]
    command += [
        f"-L{libraries}",
        f"-Wl,-rpath,{libraries},-rpath-link,{sys.prefix}/lib",
        "-lpumice",
    ]
    subprocess.run(command, input=code, text=True, check=True)
    subprocess.run(["./block"], check=True)


def run_block(language, code, page, line):
    if named := FILE_NAME.match(code):
        path = Path(named[1])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(code)
    elif language == "python":
        exec(compile("\n" * line + code, page, "exec"), vars(sys.modules["__main__"]))
    elif language == "sh":
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", code], check=True)
    elif language == "cpp":
        run_cpp(code)
    elif language in ("wgsl", "glsl", "slang", "hlsl"):
        pumice.Shader(code, language=language)
    elif language == "json":
        json.loads(code)
    elif language not in ("text", "console"):
        sys.exit(f"cannot run a block of language {language!r}: name its file, or mark it as text")


def main(page):
    sys.path[0] = os.getcwd()
    runner, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    text = Path(page).read_text()
    for block in FENCE.finditer(text):
        line = text.count("\n", 0, block.start(3))
        print(f"{page}:{line}", flush=True)
        run_block(block[2], textwrap.dedent(block[3]), page, line)
    sys.modules["__main__"] = runner


if __name__ == "__main__":
    main(sys.argv[1])
