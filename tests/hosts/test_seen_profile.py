"""A profile from seen shapes, pasted into Python, a shell and C."""

import ast
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clika
import numpy as np
import onnx
import pytest
from small_models import model

INCLUDE = Path(__file__).parents[2] / "spec/include"
NEGATE = model("g (float[rows, 2] x) => (float[rows, 2] y) {y = Neg(x)}")


def test_runs_on_every_thread_are_seen():
    session = clika.InferenceSession(NEGATE, threads=1)
    assert (session.seen_profile(), session.seen_profile().runs) == ({}, 0)

    def run(rows):
        session.run(None, {"x": np.ones((rows, 2), "f")})
        return session.seen_profile()["x"][1]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(run, [3, 9000, 70, 70] * 50)) == {2}
    seen = session.seen_profile()
    assert (str(seen), seen.runs) == ("{'x': [(3, 70, 9000), 2]}", 200)


@pytest.mark.parametrize("name", ["in:0", "a,b \"c' $d * \\??/ é\n7"])
def test_each_form_can_be_pasted(build, tmp_path, name):
    proto = onnx.load_from_string(model("g (float[n, 2] x, float k) => (float[n, 2] y) {y = Mul(x, k)}"))
    proto.graph.input[0].name = proto.graph.node[0].input[0] = name
    onnx.save(proto, tmp_path / "model.onnx")
    session = clika.InferenceSession(tmp_path / "model.onnx")
    for rows in (5, 1, 3, 3):
        session.run(None, {name: np.ones((rows, 2), "f"), "k": np.array(2, "f")})
    seen = session.seen_profile()

    declared = clika.InferenceSession(tmp_path / "model.onnx", profiles=[ast.literal_eval(str(seen))])
    assert declared.memory.bounded and declared.get_inputs()[0].ranges == [(1, 3, 5), (2, 2, 2)]

    def shell(command):
        return subprocess.check_output(command, shell=True, cwd=tmp_path, text=True)

    rows = json.loads(shell(f"{build}/bin/clika-inspect model.onnx --json {seen.flags}"))["inputs"][0]["dims"][0]
    assert (rows["min"], rows["opt"], rows["max"]) == (1, 3, 5)

    (tmp_path / "host.c").write_text(f"""#include <clika/clika.h>
        #include <stdio.h>
        int main(void) {{
            clika_specs *specs = clika_specs_create();
            {seen.code}
            const clika_entry *entry = clika_specs_entry(specs, 0, 0);
            printf("%s %d", entry->input, (int)entry->axes[0].opt);
        }}""")
    assert (
        shell(f"cc -std=c99 -I{INCLUDE} host.c -L{build}/lib -Wl,-rpath,{build}/lib -lclika && ./a.out") == f"{name} 3"
    )
