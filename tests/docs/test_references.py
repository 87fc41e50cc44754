"""The references name everything that is public, and the files that the manual names exist."""

import inspect
import re

import pytest
from pages import PAGES, ROOT, prose

import pumice
import pumice.numpy

pytestmark = pytest.mark.once

PYTHON = {name: getattr(module, name) for module in (pumice, pumice.ops) for name in module.__all__}
HEADERS = sorted(ROOT.glob("include/pumice/*.hpp"))
NUMPY_HEADERS = sorted(ROOT.glob("include/pumice/numpy/*.hpp"))
ARRAYS = prose(ROOT / "docs/arrays.md")


def words(text):
    """The identifiers that are written as code."""
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", text))))


def arguments(function):
    if inspect.isfunction(function):
        return set(inspect.signature(function).parameters) - {"self"}
    signatures = [overload[0] for overload in getattr(function, "__nb_signature__", ())]
    return set(re.findall(r"(\w+): ", " ".join(text.rpartition("/")[2] for text in signatures)))


def public(namespace):
    return {name for name in vars(namespace) if not name.startswith("_")}


def array_functions():
    """The names that each row of the table in docs/arrays.md lists, by the row's first cell."""
    section = ARRAYS.partition("## Functions")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (.+?) \| (.+) \|$", section, re.MULTILINE)
    return {re.sub(r"\(.*\)|[][`]", "", area): words(names) for area, names in rows}


def python_names(thing):
    """The arguments of a function; the members of a class, and their arguments."""
    if not inspect.isclass(thing):
        return arguments(thing)
    members = public(thing)
    if thing is pumice.Buffer:  # Those that are NumPy's need only be listed.
        members -= array_functions()["Members of a Buffer"]
    return members.union(*(arguments(getattr(thing, name)) for name in [*members, "__init__"]))


def cpp_names(header):
    """What a header declares at the level of the public namespaces."""
    private = r"^namespace detail \{.*?^\}  // namespace detail|^(class|struct) \w+;|//[^\n]*"
    text = re.sub(private, "", header.read_text(), flags=re.MULTILINE | re.DOTALL)
    text = text.replace("PUMICE_API ", "")
    types = re.findall(r"^(?:class|struct|enum class|using|concept) (\w+)", text, re.MULTILINE)
    others = re.findall(r"^(?!template|#)\S[^(=\n]*[ &*](\w+)(?:\(| = )", text, re.MULTILINE)
    return {*types, *others}


@pytest.mark.parametrize("name", PYTHON)
def test_python_name_has_a_section_with_its_members_and_arguments(name):
    sections = map(words, re.split(r"^## ", prose(ROOT / "docs/python.md"), flags=re.MULTILINE))
    wanted = {name} | python_names(PYTHON[name])
    assert min((wanted - section for section in sections), key=len) == set()


def test_python_exports_are_all_listed():
    found = {name for name, thing in vars(pumice).items() if name[0] != "_" and callable(thing)}
    assert found - set(pumice.__all__) == set()


@pytest.mark.parametrize("header", HEADERS, ids=lambda path: path.name)
def test_cpp_header_has_a_row_with_its_names(header):
    row = re.search(rf"^\| \[`{header.name}`\].*", prose(ROOT / "docs/cpp.md"), re.MULTILINE)
    assert row, "docs/cpp.md does not list this header"
    assert cpp_names(header) - words(row[0]) == set()


def test_array_functions_are_listed_and_exist():
    xp, rows = pumice.numpy, array_functions()
    assert rows.pop("Members of a Buffer") - public(pumice.Buffer) == set()
    assert rows.pop("fft") == public(xp.fft)
    assert rows.pop("linalg") == public(xp.linalg)
    assert rows.pop("random") == public(xp.random) | public(xp.random.Generator)
    assert set().union(*rows.values()) - public(xp) == set()
    assert (public(xp) | public(xp.ufunc)) - words(ARRAYS) == set()


@pytest.mark.parametrize("header", NUMPY_HEADERS, ids=lambda path: path.name)
def test_numpy_header_is_linked_with_its_names(header):
    assert f"(../include/pumice/numpy/{header.name})" in ARRAYS
    # A struct of options holds a function's keyword arguments, and calls never spell its name.
    names = {name for name in cpp_names(header) if not name.endswith("Options")}
    assert names - words(ARRAYS) == set()


def test_paths_into_the_source_exist():
    pattern = r"`((?:src|include|cli|python|rust|tests|tools|cmake)/[a-z_/.]*)`"
    paths = {path for page in PAGES for path in re.findall(pattern, prose(page))}
    assert len(paths) > 50
    assert {path for path in paths if not (ROOT / path).exists()} == set()
