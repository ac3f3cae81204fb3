"""Runs the commands that pages of the manual show, in one shell, in a fresh copy of the project.

Usage: manual.py SOURCE PAGE...

A command is an indented line that starts with "$ ". It must succeed, and print each line that the page shows under it,
but for the numbers. Problems are made smaller, and a command for MPI runs on one rank and on three.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

COMMAND_AND_OUTPUT = re.compile(r"^    \$ (.*)\n((?:    (?!\$ ).*\n)*)", re.MULTILINE)
RUNS_THIS_TEST = "make test"


def for_a_small_machine(command, ranks):
    command = re.sub(r"(?<=mpiexec -n )\d+", str(ranks), command)
    return re.sub(r"(?<=-da_refine )\d+", lambda levels: str(max(int(levels[0]) - 4, 0)), command)


def wording(line):
    if line.strip().startswith("device:"):
        return "device"
    return " ".join(re.sub(r"\d[\d.]*(e[-+]\d+)?", "#", line).split())


def run(shell, command):
    """Returns the lines that it prints."""
    end = "the command has succeeded"  # otherwise the shell exits
    print("$", command, flush=True)
    print(f"{{ {command}\n}} </dev/null 2>&1; echo; echo {end}", file=shell.stdin, flush=True)
    lines = []
    for line in shell.stdout:
        if line.startswith(end):
            return lines
        lines.append(line)
    sys.exit("".join(lines) + "That command failed.")


def check(shell, command, shown):
    if command.startswith("mpiexec"):
        run(shell, for_a_small_machine(command, ranks=1))
    printed = run(shell, for_a_small_machine(command, ranks=3))
    missing = {wording(line) for line in shown.splitlines()} - {wording(line) for line in printed} - {"..."}
    if missing:
        sys.exit("".join(printed) + f"It has not printed: {sorted(missing)}")


def main(source, pages):
    steps = [step for page in pages for step in COMMAND_AND_OUTPUT.findall((source / page).read_text(encoding="utf-8"))]
    assert steps, "the pages show no commands"
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "gpupc"
        subprocess.run([source / "tests/snapshot.sh", source, copy], check=True)
        # With the folders of the project's own build, ccache has all the objects already.
        environment = {**os.environ, "CCACHE_BASEDIR": scratch, "SKBUILD_BUILD_DIR": "build-pip", "MAKEFLAGS": ""}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["bash", "-e", "-o", "pipefail"], cwd=copy, env=environment, **pipes) as shell:
            for command, shown in steps:
                if command.split("#")[0].strip() != RUNS_THIS_TEST:
                    check(shell, command, shown)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
