"""Runs every benchmark, or those named: `python -m benchmarks [NAME…]`."""

import pkgutil
import sys
from importlib import import_module

import benchmarks

names = sys.argv[1:] or [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
for name in names:
    module = import_module(f"benchmarks.{name}") if name != "__main__" else None
    if hasattr(module, "main"):
        print(f"\n== {name}", flush=True)
        sys.argv[1:] = []
        module.main()
