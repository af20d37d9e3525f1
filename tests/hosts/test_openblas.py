"""What OpenBLAS does to a host's process, in each of Debian's builds of it."""

import os
import subprocess
import sysconfig
from pathlib import Path

import pytest
from small_models import model

HERE = Path(__file__).parent
LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
BUILDS = ["pthread", "openmp", "serial"]
STATIC_LINK_LINE = ["-l:libclika.a", "-lopenblas", "-lprotobuf-c", "-lpthread", "-lm"]
SQUARE = "g ({0}[n, n] x) => ({0}[n, n] y) {{y = MatMul(x, x)}}"
FOLDED = """g (double[n, n] x) => (double[n, n] y) <double[2, 1] column = {1, 1}, double[1, 2] row = {50, 150}> {
    sum = MatMul(row, column)
    y = Mul(x, sum)
}"""


@pytest.fixture
def report(build, tmp_path):
    def build_and_run(graph, *flags, folder=None, callers=1):
        (tmp_path / "model.onnx").write_bytes(model(graph))
        command = ["cc", HERE / "openblas_host.c", f"-I{HERE.parents[1]}/spec/include", f"-L{build}/lib"]
        subprocess.run([*command, "-Wl,--fatal-warnings", *(flags or ["-lclika"]), "-o", tmp_path / "host"], check=True)
        environment = {**os.environ, "LD_LIBRARY_PATH": f"{build}/lib:{folder or tmp_path}"}
        arguments = [tmp_path / "host", tmp_path / "model.onnx", str(callers)]
        result = subprocess.run(arguments, env=environment, capture_output=True, text=True, timeout=120)
        assert (result.returncode, result.stderr) == (0, "")
        return dict(line.split("=", 1) for line in result.stdout.splitlines())

    return build_and_run


def folder_of(name):
    assert (LIBRARIES / f"openblas-{name}/libopenblas.so.0").exists()
    return LIBRARIES / f"openblas-{name}"


@pytest.mark.parametrize("name", BUILDS)
def test_no_thread_is_left_and_the_openmp_count_stays(report, name):
    facts = report(SQUARE.format("double"), "-fopenmp", "-lclika", folder=folder_of(name))
    assert (facts["threads_before"], facts["right_answers"], facts["openmp_threads"]) == ("1", "1", "3")
    assert facts["threads_after"] == "1"


@pytest.mark.parametrize("name", ["pthread", "openmp"])
def test_a_host_keeps_its_own_thread_count(report, name):
    facts = report(SQUARE.format("double"), "-DOWN_OPENBLAS", "-lclika", "-lopenblas", folder=folder_of(name))
    assert (facts["right_answers"], facts["openblas_threads"]) == ("1", "3")
    assert facts["threads_after"] == facts["threads_before"]


@pytest.mark.parametrize("name", BUILDS)
def test_hundreds_of_callers_at_once(report, name):
    assert report(SQUARE.format("double"), folder=folder_of(name), callers=300)["right_answers"] == "300"


def test_only_a_graph_that_needs_it_misses_it(report, tmp_path):
    (tmp_path / "libopenblas.so.0").write_text("not a library")
    assert report(SQUARE.format("float"))["right_answers"] == "1"
    for graph in (SQUARE.format("double"), FOLDED):
        refusal = report(graph)["refusal"]
        assert "CLIKA_UNSUPPORTED" in refusal and "MatMul" in refusal and "needs OpenBLAS" in refusal


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["archive", "standalone"])
def test_the_released_static_link_lines_work(report, flags):
    facts = report(SQUARE.format("double"), *flags, *STATIC_LINK_LINE)
    assert (facts["threads_before"], facts["right_answers"]) == ("1", "1")
