"""A script that starts a kernel as `python -m ipykernel_launcher` does, but sooner."""

import gc
import importlib
import sys


def main() -> None:
    gc.disable()  # imports leave no garbage, and searching them for some takes a sixth of their time
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # nobody attaches a debugger to this kernel
    for name in ("ipykernel.debugger", "pandas"):
        importlib.import_module(name)
    del sys.modules["debugpy"]
    from ipykernel import kernelapp

    gc.freeze()
    gc.enable()
    kernelapp.launch_new_instance()


if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # this folder
    main()
