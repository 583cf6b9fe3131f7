"""Fuzz the parsers, or run the tests, under AddressSanitizer and UBSan.

Needs Linux, clang and atheris. The build, each harness's corpus and any finding go to
build/sanitized. A harness is a file here that has `check(data)` and `seeds()`. If it sets
`READS_JSON`, half of its inputs are changed as JSON and not as bytes.
"""

import argparse
import importlib
import os
import random
import subprocess
import sys
from pathlib import Path

import _json_edits
import atheris

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "sanitized"
HARNESSES = sorted({path.stem for path in (ROOT / "fuzz").glob("[!_]*.py")} - {"run"})
# Python's own flags include -fwrapv, which would hide signed overflow.
FLAGS = "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-wrapv"
FLAGS += " -fsanitize-ignorelist=fuzz/ignorelist.txt"


def build() -> dict[str, str]:
    """The environment in which Python imports a sanitized twodelta."""
    tools = {"CC": "clang", "LDSHARED": "clang -shared", "TWODELTA_CFLAGS": f"-O1 -g1 {FLAGS}"}
    command = [sys.executable, "setup.py", "-q", "build", "-b", WORK, "--build-lib", WORK / "lib"]
    subprocess.run(command, cwd=ROOT, env=os.environ | tools, check=True)
    return os.environ | {
        "PYTHONPATH": str(WORK / "lib"),
        "PYTHONMALLOC": "malloc",
        "LD_PRELOAD": str(Path(atheris.path()) / "asan_with_fuzzer.so"),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }


def mutate_json(data: bytes, max_size: int, seed: int) -> bytes:
    rng = random.Random(seed)
    edited = _json_edits.edited(data, rng) if rng.random() < 0.5 else None
    return edited if edited and len(edited) <= max_size else atheris.Mutate(data, max_size)


def fuzz(name: str, seconds: int) -> None:
    with atheris.instrument_imports(include=["twodelta"]):
        harness = importlib.import_module(name)
    corpus = WORK / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for i, seed in enumerate(harness.seeds()):
        (corpus / f"seed-{i}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", f"-artifact_prefix={WORK / name}-", "-max_len=4096"]
    flags += ["-timeout=60", "-rss_limit_mb=6000", "-detect_leaks=0"]
    flags += ["-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]
    options = {"custom_mutator": mutate_json} if getattr(harness, "READS_JSON", False) else {}
    atheris.Setup([name, *flags, str(corpus)], harness.check, **options)
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=HARNESSES, default=HARNESSES)
    parser.add_argument("--seconds", type=int, default=300, help="for each harness")
    parser.add_argument("--tests", nargs=argparse.REMAINDER, help="run pytest with these instead")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return fuzz(options.inside, options.seconds)
    env = build()
    if options.tests is not None:
        # A sanitizer's report goes to the descriptor, and would die with pytest's capture of it.
        command = [sys.executable, "-m", "pytest", "--capture=sys", *options.tests]
        sys.exit(subprocess.call(command, cwd=ROOT, env=env))
    failed = []
    for name in options.only:
        print(f"== {name}", flush=True)
        command = [sys.executable, __file__, f"--inside={name}", f"--seconds={options.seconds}"]
        if subprocess.call(command, env=env):
            failed.append(name)
    sys.exit(f"Findings in {', '.join(failed)}; the inputs are in {WORK}." if failed else 0)


if __name__ == "__main__":
    main()
