"""Runs `measure()` of each `bench_*.py` in a process, directory and home folder of its own."""

import importlib
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SETTINGS = ("WORKBENCH_", "OPENAI_", "ANTHROPIC_", "TOGETHER_", "GEMINI_", "LLAMA_", "OLLAMA_", "S2_")


def measure(name: str) -> bool:
    met = True
    print(f"\n## {name}\n\n| Figure | Measured | Target | |\n|---|---|---|---|", flush=True)
    for figure in importlib.import_module(f"benchmarks.bench_{name}").measure():
        verdict = "" if figure.met is None else "met" if figure.met else "MISSED"
        print(f"| {figure.name} | {figure.measured} | {figure.target} | {verdict} |", flush=True)
        met &= verdict != "MISSED"
    return met


def isolated(name: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        kept = {key: value for key, value in os.environ.items() if not key.startswith(SETTINGS)}
        environment = {**kept, "PYTHONPATH": str(HERE.parent), "WORKBENCH_HOME": f"{scratch}/home"}
        command = [sys.executable, "-m", "benchmarks", "--here", name]
        return subprocess.run(command, cwd=scratch, env=environment).returncode == 0


def main(arguments: list[str]) -> bool:
    if arguments[:1] == ["--here"]:
        return measure(arguments[1])
    modules = [module.name for module in pkgutil.iter_modules([str(HERE)])]
    known = [name.removeprefix("bench_") for name in modules if name.startswith("bench_")]
    if unknown := set(arguments) - set(known):
        sys.exit(f"No benchmark is called {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}.")
    results = [isolated(name) for name in arguments or known]
    return all(results)


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
