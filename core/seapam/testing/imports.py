"""That registering a plugin imports nothing slow."""

import os
import subprocess
import sys

from seapam.testing.findings import Part

_SLOW = (
    *("dask", "flax", "h5py", "huggingface_hub", "jax", "librosa", "matplotlib", "numba", "onnx"),
    *(
        "onnxruntime",
        "optax",
        "pandas",
        "scipy",
        "sklearn",
        "tensorflow",
        "torch",
        "xarray",
        "zarr",
    ),
)
# It stops at the first slow import, and names the plugin's line that led to it.
_WATCH = """
import os, pkgutil, sys, traceback

target, slow = sys.argv[1], sys.argv[2:]
package = target.split(":")[0].split(".")[0]

class Watch:
    def find_spec(self, name, path=None, module=None):
        if name in slow:
            places = (
                f" in {frame.f_globals['__name__']}, line {line}"
                for frame, line in traceback.walk_stack(sys._getframe())
                if frame.f_globals.get("__name__", "").split(".")[0] == package
            )
            print(f"\\nslow:{name}{next(places, '')}", flush=True)
            os._exit(0)

sys.meta_path.insert(0, Watch())
plugin = pkgutil.resolve_name(target)
for name in dir(plugin):
    if hasattr(getattr(plugin, name), "seapam_impl"):
        list(getattr(plugin, name)() or ())
"""


def check_import(module: str) -> None:
    """In a new process, importing the module and calling its hooks loads no slow library.

    Every `pam` command does that for every installed plugin.
    """
    part = Part(f"Registering {module}")
    done = subprocess.run(
        [sys.executable, "-c", _WATCH, module, *_SLOW],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    part.require(not done.returncode, "fails in a new process", f"It said:\n{done.stderr}")
    culprit = done.stdout.partition("\nslow:")[2].strip()
    part.require(
        not culprit,
        f"imports {culprit}, which slows every pam command",
        "Import it inside the function that uses it, or name that function with seapam.deferred",
    )
