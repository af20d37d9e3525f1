"""The built libraries and their header."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from clika import _native
from small_models import reference

HERE = Path(__file__).parent
INCLUDE = HERE.parents[1] / "spec/include"
SYMBOLS = set((HERE / "symbols.txt").read_text().split())
LANGUAGES = [("cc", "c", "c99"), ("cc", "c", "c17"), ("c++", "c++", "c++11"), ("c++", "c++", "c++20")]


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def compile_host(language, source, *options):
    compiler, name, standard = language
    command = [compiler, f"-std={standard}", f"-I{INCLUDE}", "-x", name, "-", "-x", "none", *options]
    return subprocess.run(command, input=f"#include <clika/clika.h>\n{source}\n", capture_output=True, text=True)


@pytest.mark.parametrize(("library", "table"), [("libclika.so", "--dynamic"), ("libclika.a", "--extern-only")])
def test_only_the_released_symbols_are_visible(build, library, table):
    assert set(output_of("nm", table, "--defined-only", "--just-symbols", build / "lib" / library).split()) == SYMBOLS


def test_the_header_declares_the_released_symbols():
    assert set(re.findall(r"\b(clika_\w+)\(", (INCLUDE / "clika/clika.h").read_text())) == SYMBOLS


def test_the_shared_library_is_versioned_and_small(build, tmp_path):
    assert "soname: [libclika.so.0]" in output_of("readelf", "--dynamic", build / "lib/libclika.so")
    output_of("strip", "-o", tmp_path / "stripped", build / "lib/libclika.so")
    assert (tmp_path / "stripped").stat().st_size < 3_000_000


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_strict_host_compiles_and_links(build, tmp_path, language):
    source = (
        "int main(void) { clika_dim_domain any = CLIKA_DIM_DOMAIN_INIT; return !clika_dim_domain_admits(&any, 1); }"
    )
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    result = compile_host(language, source, *strict, f"-L{build}/lib", "-lclika", "-o", tmp_path / "host")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_ignored_status_is_a_warning(tmp_path, language):
    result = compile_host(language, "void f(void) { clika_session_run(0, 0); }", "-c", "-o", tmp_path / "host.o")
    assert "unused-result" in result.stderr


def test_every_status_must_be_checked():
    assert not re.findall(r"^clika_status .*", (INCLUDE / "clika/clika.h").read_text(), re.MULTILINE)


def test_a_static_host_may_use_the_same_internal_names(build, tmp_path, digits_model):
    source = f"""
        int arena_alloc, import_model, clika_pb__model__descriptor;
        int main(void) {{ clika_model *model; return clika_model_load("{digits_model}", &model, 0); }}"""
    libraries = [build / "lib/libclika.a", "-lopenblas", "-lprotobuf-c", "-lpthread", "-lm"]
    assert compile_host(LANGUAGES[0], source, *libraries, "-o", tmp_path / "host").stderr == ""
    assert subprocess.run([tmp_path / "host"]).returncode == 0


def test_python_mirrors_the_structs(tmp_path):
    mirrors = [kind for kind in ctypes.Structure.__subclasses__() if kind.__module__ == _native.__name__]
    claims = []
    for mirror in mirrors:
        struct = "clika" + re.sub("([A-Z])", r"_\1", mirror.__name__.replace("TensorSequence", "Sequence")).lower()
        claims.append(f"sizeof({struct}) == {ctypes.sizeof(mirror)}")
        claims += [f"offsetof({struct}, {name}) == {getattr(mirror, name).offset}" for name, _ in mirror._fields_]
    source = "\n".join(f'_Static_assert({claim}, "");' for claim in claims)
    assert mirrors
    assert compile_host(LANGUAGES[1], source, "-fsyntax-only").stderr == ""


def test_a_host_of_the_first_release_still_runs(build, tmp_path, digits_model):
    library = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lclika"]
    output_of("cc", HERE / "released/host.c", *library, "-o", tmp_path / "host")
    result, *refusals = output_of(tmp_path / "host", digits_model).splitlines()
    threads, bounded, probability = result.split()
    (expected,) = reference(digits_model).run(None, {"image": np.zeros((1, 1, 8, 8), "f")})
    assert (threads, bounded, float(probability)) == ("3", "1", pytest.approx(expected[0, 0], rel=1e-4))
    assert refusals == ["CLIKA_INVALID_ARGUMENT"] * 2
