"""Two mistakes with `inner` functions crash the process instead of raising, so look for them."""

import ast
import re
from pathlib import Path

import proximity_monitor

HOLDS_ARRAYS = re.compile(r"Shape|Tree|Floats|Ints|Indices|NDArray|Mover|Tiles|Pairs")


def functions():
    for path in Path(proximity_monitor.__file__).parent.rglob("*.py"):
        module = ast.parse(path.read_text())
        imports = [node for node in module.body if isinstance(node, ast.ImportFrom)]
        for node in ast.walk(module):
            if isinstance(node, ast.FunctionDef):
                yield path, node, {ast.unparse(each) for each in node.decorator_list}, imports


def test_only_kernels_call_inner_functions_and_never_for_an_array():
    inner = {(p, f.name): f for p, f, marks, _ in functions() if marks & {"inner", "inline"}}
    assert len(inner) > 100
    for path, function, marks, imports in functions():
        if marks & {"inner", "inline"}:
            continue
        homes = {a.name: n.module.replace(".", "/") + ".py" for n in imports for a in n.names}
        for name in {
            n.func.id for n in ast.walk(function) if isinstance(getattr(n, "func", 0), ast.Name)
        }:
            home = (
                Path(proximity_monitor.__file__).parents[1] / homes[name] if name in homes else path
            )
            if called := inner.get((home, name)):
                assert marks & {"kernel", "brief"}, f"{function.name} calls {name} from Python"
                assert not HOLDS_ARRAYS.search(ast.unparse(called.returns)), (function.name, name)
