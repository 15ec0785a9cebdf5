import inspect

import pytest

import seapam
import seapam_blacksea
import seapam_bowhead
import seapam_manatee


def written_doc(thing):
    """Not one that it inherits, or that a dataclass or a named tuple makes up from its fields."""
    text = vars(thing).get("__doc__") if inspect.isclass(thing) else thing.__doc__
    return text and not text.startswith(f"{thing.__name__}(")


@pytest.mark.parametrize("package", [seapam, seapam_blacksea, seapam_bowhead, seapam_manatee])
def test_every_public_call_and_class_is_documented_and_every_results_method(package):
    named = {name: getattr(package, name) for name in package.__all__}
    assert not any(map(inspect.ismodule, named.values()))  # a subpackage would hide a call
    things = {n: t for n, t in named.items() if inspect.isclass(t) or inspect.isfunction(t)}
    bare = [name for name, thing in things.items() if not written_doc(thing)]
    for name, kind in things.items():
        if inspect.isclass(kind) and issubclass(kind, seapam.Outcome):
            methods = (m for m, member in vars(kind).items() if m[0] != "_" and member is not None)
            bare += [f"{name}.{m}" for m in methods if not inspect.getdoc(getattr(kind, m))]
    assert things
    assert not bare
