"""What the Makefile's targets do: `tasks.py TARGET [ARGUMENT...]`."""

import fcntl
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("Python 3.10 or later is needed; name one with `make PYTHON=python3.12`.")

import environment as dev
from environment import BUILD, DEV, PREFIX, PYTHON, ROOT, SetupError

_UNITY_BUILD = "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"
"""For the pinned wheels only: another release's generators may repeat a static name."""


@contextmanager
def libraries(extra: str) -> Iterator[None]:
    """Install the libraries, and keep any other `make` in this checkout waiting meanwhile."""
    DEV.mkdir(exist_ok=True)
    with (DEV / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        dev.make_venv(dev.sourced_ros())
        dev.install_libraries(extra, dev.sourced_ros())
        yield


def build_package() -> None:
    ros = dev.sourced_ros()
    dev.install_ros(ros)
    dev.say("Building with colcon")
    for link in PREFIX.rglob("*"):
        if link.is_symlink() and not link.exists():
            link.unlink()
    # A build that was killed can leave truncated files that look newer than their sources.
    unfinished = DEV / "building"
    if unfinished.exists():
        shutil.rmtree(BUILD, ignore_errors=True)
    unfinished.touch()
    dev.colcon(
        *("build", "--symlink-install", "--paths", "."),
        *("--cmake-args", f"-DPython3_EXECUTABLE={PYTHON}", *([] if ros else _UNITY_BUILD)),
        with_wheels=not ros,
    )
    unfinished.unlink()
    dev.write_shell_file(with_wheels=not ros, with_package=True)


@contextmanager
def compiling_meanwhile() -> Iterator[None]:
    """Fill the tests' cache while the package builds, or each of their processes would compile."""
    env = {"PROXIMITY_MONITOR_CACHE": str(DEV / "cache"), **os.environ}
    with subprocess.Popen([PYTHON, ROOT / "scripts" / "compile_kernels.py"], env=env) as process:
        try:
            yield
        except BaseException:
            process.kill()
            raise


def become_command(arguments: list[str], with_ros: bool) -> NoReturn:
    """Replace this process with `proximity-monitor`, so that Ctrl-C is its alone to handle."""
    env = dev.variables(with_wheels=with_ros and not dev.sourced_ros(), with_package=with_ros)
    os.execve(PYTHON, [str(PYTHON), "-m", dev.PACKAGE, *arguments], env)


def build(arguments: list[str]) -> None:
    with libraries("pocl"):
        build_package()
    dev.say("Built. Use it with: . scripts/env.sh")


def test(arguments: list[str]) -> None:
    with libraries("test"), compiling_meanwhile():
        build_package()
    run_tests(arguments)


def check(arguments: list[str]) -> None:
    """`lint` and `test`, with both cores busy. A fault of the first does not hide the second's."""
    with libraries("dev"), compiling_meanwhile():
        failures = run_linters()
        build_package()
    try:
        run_tests(arguments)
    except SetupError as error:
        failures.append(str(error))
    fail_for(failures)


def run_tests(arguments: list[str]) -> None:
    report = BUILD / "ament_cmake_pytest" / "pytest.txt"
    report.unlink(missing_ok=True)
    # A file's tests stay in one process, since they share their nodes. conftest.py orders them.
    options = "--numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder"
    given = os.environ.get("PYTEST_ADDOPTS", "")
    os.environ["PYTEST_ADDOPTS"] = f"{options} {given} {shlex.join(arguments)}"
    try:
        dev.colcon(
            *("test", "--paths", ".", "--return-code-on-test-failure"),
            *("--event-handlers", "console_direct+"),
            with_wheels=not dev.sourced_ros(),
        )
    finally:
        text = report.read_text(errors="replace") if report.exists() else ""
        closing = re.findall(r"^=+ .* in \d.* =+$", text, re.MULTILINE)
        if closing:
            print(closing[-1], flush=True)
    if not closing:
        raise SetupError("colcon reported no failure, but pytest did not run")


def demo(arguments: list[str]) -> None:
    with libraries("plot,pocl" if any(a.startswith("--picture") for a in arguments) else "pocl"):
        with_ros = try_to_build(arguments, "the demo runs in one process")
    become_command(["demo", *arguments], with_ros)


def bench(arguments: list[str]) -> None:
    with libraries("bench,pocl"):
        with_ros = try_to_build(arguments, "the workloads that run the nodes are left out")
    become_command(["bench", *arguments], with_ros)


def try_to_build(arguments: list[str], otherwise: str) -> bool:
    """Whether the nodes are wanted and can run."""
    if "--no-ros" in arguments:
        return False
    try:
        build_package()
    except SetupError as error:
        dev.say(f"ROS 2 could not be set up ({error}), so {otherwise}")
        return False
    return True


def lint(arguments: list[str]) -> None:
    with libraries("dev"):
        pass
    fail_for(run_linters())


def run_linters() -> list[str]:
    """Returns those that failed."""
    failures = []
    for tool, *options in (
        ("ruff", "check"),
        ("ruff", "format", "--check"),
        ("mypy",),
        ("lint-imports",),
    ):
        dev.say(" ".join([tool, *options]))
        try:
            dev.run(PYTHON.with_name(tool), *options)
        except SetupError:
            failures.append(" ".join([tool, *options]))
    return failures


def fail_for(failures: list[str]) -> None:
    if failures:
        raise SetupError("failed: " + ", ".join(failures))


def main() -> int:
    target, *arguments = sys.argv[1:]
    os.chdir(ROOT)
    dev.forget_sourced_checkouts()
    tasks = {task.__name__: task for task in (build, test, demo, bench, lint, check)}
    try:
        tasks[target](arguments)
    except SetupError as error:
        print(f"make {target}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
