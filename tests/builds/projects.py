#!/usr/bin/env python3
"""Builds real projects with stoac, by their own build systems, and runs their tests.

Nothing may fall back to LLVM. With --compare, clang or cargo alone builds each project too, and
the CPU times are printed as a table. Crates always are, since their tests are compared.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from common import Ran, copy_crate, copy_lua, expect, parser, run, scratch

GOOGLETEST = Path("/usr/src/googletest")
CRATES = {"regex-syntax": "0.8.12", "serde_json": "1.0.157", "rayon": "1.12.0"}

LUA_SCRIPT = """
local squares = coroutine.wrap(function() for n = 1, 1000 do coroutine.yield(n * n) end end)
local list = {}
for n = 1, 1000 do list[n] = squares() % 1009 end
table.sort(list)
local _, message = pcall(error, "caught", 0)
local words = ("one two"):gsub("%a+", string.upper)
local root = string.format("%.3f", math.sqrt(2))
print(list[500], message, words, root, string.unpack("<i2", "\\1\\2"))
"""


@dataclass(frozen=True)
class Setup:
    # None for clang or cargo alone.
    stoac: Path | None
    optimised: bool
    jobs: int
    doctests: bool

    def compiler(self, name: str) -> str:
        plain = {"cc": "clang-22", "c++": "clang++-22"}
        return f"{self.stoac} {name}" if self.stoac else plain[name]

    def level(self) -> str:
        return "-O2" if self.optimised else "-O0 -g"

    def check_maker(self, objects: list[Path]) -> None:
        """LLVM's back end signs each object in a section that stoac does not write."""
        expect(len(objects) > 0, "no objects")
        for file in objects:
            is_llvms = b".comment\0" in file.read_bytes()
            expect(is_llvms == (self.stoac is None), f"{file} is not from the right back end")


@dataclass(frozen=True)
class Built:
    build: Ran
    passed: list[str]


def lua(setup: Setup, folder: Path) -> Built:
    root = copy_lua(folder / "lua")
    variables = [f"CC={setup.compiler('cc')} -std=gnu99", f"MYCFLAGS={setup.level()}"]
    build = run(["make", f"-j{setup.jobs}", "posix", *variables], root)
    setup.check_maker(list(root.glob("src/*.o")))

    (root / "test.lua").write_text(LUA_SCRIPT)
    run([root / "src/luac", "-o", "test.luac", "test.lua"], root)
    middle = sorted(n * n % 1009 for n in range(1, 1001))[499]
    scripts = ["test.lua", "test.luac"]
    for script in scripts:
        printed = run([root / "src/lua", script], root).output
        expect(printed == f"{middle}\tcaught\tONE TWO\t1.414\t513\t3\n", f"Lua printed {printed!r}")
    return Built(build, scripts)


def googletest(setup: Setup, folder: Path) -> Built:
    compilers = {"CC": setup.compiler("cc"), "CXX": setup.compiler("c++")}
    flags = ["-Dgtest_build_samples=ON", "-DBUILD_GMOCK=OFF", f"-DCMAKE_CXX_FLAGS={setup.level()}"]
    run(["cmake", "-S", GOOGLETEST, "-B", folder, *flags], settings=compilers)
    build = run(["cmake", "--build", folder, f"-j{setup.jobs}"])
    setup.check_maker(list(folder.glob("googletest/**/*.o")))

    samples = sorted(folder.glob("googletest/sample*_unittest"))
    expect(len(samples) == 10, f"{len(samples)} samples were built")
    printed = "".join(run([sample]).output for sample in samples)
    return Built(build, re.findall(r"\[       OK \] (\S+)", printed))


def crate(name: str, setup: Setup, folder: Path) -> Built:
    root = copy_crate(name, CRATES[name], folder / name)
    run(["cargo", "fetch"], root)
    test: list[str | Path] = [setup.stoac, "cargo"] if setup.stoac else ["cargo"]
    test += ["test", f"-j{setup.jobs}", *["--release"] * setup.optimised]
    build = run([*test, "--no-run"], root)
    kinds = [] if setup.doctests else ["--tests"]
    printed = run([*test, "--no-fail-fast", *kinds], root, check=False).output
    results = re.findall(r"(?m)^test (.*) \.\.\. (ok|FAILED)$", printed)
    expect(len(results) > 0, f"no test of {name} ran:\n{printed[-6000:]}")
    for failed in (test for test, result in results if result != "ok"):
        print(f"{name}: {failed} fails with {'stoac' if setup.stoac else 'cargo alone'}")
    return Built(build, sorted(test for test, result in results if result == "ok"))


PROJECTS: dict[str, Callable[[Setup, Path], Built]] = {
    "lua": lua,
    "googletest": googletest,
    **{name: partial(crate, name) for name in CRATES},
}


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("projects", nargs="*", help=f"some of {', '.join(PROJECTS)} (default: all)")
    flags.add_argument("--mode", choices=["debug", "optimised", "both"], default="both")
    flags.add_argument("--compare", action="store_true")
    flags.add_argument("--no-doctests", action="store_true", help="they take most of the time")
    flags.add_argument("--jobs", type=int, default=os.cpu_count())
    options = flags.parse_args()

    print("| Project | Mode | Tests passed | stoac, CPU s | LLVM, CPU s | Speed-up |")
    print("|---" * 6 + "|")
    for name in options.projects or PROJECTS:
        for mode in ["debug", "optimised"] if options.mode == "both" else [options.mode]:

            def build(stoac: Path | None) -> Built:
                setup = Setup(stoac, mode == "optimised", options.jobs, not options.no_doctests)
                with scratch() as folder:
                    return PROJECTS[name](setup, folder)

            ours, peer = build(options.stoac), "| |"
            if options.compare or name in CRATES:
                theirs = build(None)
                differing = set(ours.passed) ^ set(theirs.passed)
                expect(ours.passed == theirs.passed, f"{name}: results differ: {sorted(differing)}")
                seconds = theirs.build.cpu_seconds
                peer = f"{seconds:.1f} | {seconds / ours.build.cpu_seconds:.2f}x |"
            row = f"| {name} | {mode} | {len(ours.passed)} | {ours.build.cpu_seconds:.1f} | {peer}"
            print(row, flush=True)


if __name__ == "__main__":
    main()
