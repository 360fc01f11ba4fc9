"""What students' code may reach. On Linux `lockdown` enforces it, and on macOS `sandbox-exec` does."""

import os
import site
import socket
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import course

PACKAGE = Path(course.__file__).resolve().parent
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
SYSTEM = {
    "linux": [
        *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/usr/share/fonts"),
        *("/dev/urandom", "/proc/cpuinfo", "/sys/devices/system/cpu"),  # torch asks what the processor can do
    ],
    "darwin": [
        *("/System/Library", "/System/Volumes/Preboot/Cryptexes", "/usr/lib", "/usr/share", "/private/var/db/dyld"),
        *("/opt/homebrew/Cellar", "/usr/local/Cellar", "/dev/random", "/dev/urandom"),
    ],
}
# Python starts inside this one, so it also has to run itself and to list the folder that holds `course`.
MACOS_PROFILE = """
(version 1)
(deny default)
(allow process-exec (subpath (param "PYTHON")) (literal (param "EXECUTABLE")))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal (param "ABOVE_PACKAGE")))
(allow file-read* file-write* (subpath (param "SCRATCH")))
(allow file-read* file-write-data (literal "/dev/null"))
(allow signal (target self))
(deny process-info*)
(allow process-info* (target self))
(allow sysctl-read
    (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
    (sysctl-name "kern.version") (sysctl-name "kern.hostname") (sysctl-name "kern.usrstack64"))
"""


def holds_packages(folder: Path) -> bool:
    """Being on the module path is not enough, since the current folder or a whole checkout may be."""
    if folder in [Path(entry).resolve() for entry in [*site.getsitepackages(), site.getusersitepackages()]]:
        return True
    return any(folder.glob("*.dist-info")) and not Path.cwd().is_relative_to(folder)


def module_path() -> list[Path]:
    """Enough of the grader's own, and in its order, that a child imports the same Python, packages and `course`."""
    folders = [*(Path(entry).resolve() for entry in sys.path), PACKAGE.parent]
    return [folder for folder in folders if folder in (STANDARD_LIBRARY, PACKAGE.parent) or holds_packages(folder)]


def readable() -> list[Path]:
    """Python, the installed packages and the libraries that they load. Of a checkout, only `course` itself."""
    paths = [
        PACKAGE,
        STANDARD_LIBRARY,
        *filter(holds_packages, module_path()),
        *map(Path, SYSTEM.get(sys.platform, [])),
    ]
    paths += [Path(prefix, lib) for prefix in (sys.prefix, sys.base_prefix) for lib in ("lib", sys.platlibdir)]
    for folder in filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)):
        paths += [*Path(folder).glob("lib*.so"), *Path(folder).glob("lib*.so.*")]
    return sorted({path.resolve() for path in paths if os.path.exists(path)})


def environment(home: str) -> dict[str, str]:
    """All the variables of a new Python. Clearing them later would leave the instructor's in its memory."""
    # Windows confines nothing, and needs many. On a cluster, Python may not start without its libraries' path.
    kept = {key: value for key, value in os.environ.items() if sys.platform == "win32" or key == "LD_LIBRARY_PATH"}
    return kept | {
        "HOME": home,
        "TMPDIR": home,
        "USER": "student",  # torch names a folder after the user, and the list of users cannot be read
        **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")},
        "CUDA_VISIBLE_DEVICES": "",
        "MPLBACKEND": "agg",  # or plt.show() would wait for someone to close a window
        "PYTHONPATH": os.pathsep.join(map(str, module_path())),
        "PYTHONHASHSEED": "0",  # so that the order of a set gives the same mark every time
        "PYTHONUTF8": "1",
    }


def sandbox_exec(scratch: str) -> list[str]:
    """The words that confine a command on macOS. Paths go in as parameters, so none needs quoting."""
    python = Path(sys.base_prefix).resolve()
    paths = [*readable(), python, Path(sys.prefix, "pyvenv.cfg").resolve()]
    parameters = {f"READ{place}": path for place, path in enumerate(paths)}
    rules = [f'(allow file-read* file-map-executable (subpath (param "{key}")))' for key in parameters]
    parameters |= {"PYTHON": python, "EXECUTABLE": Path(sys.executable).resolve()}
    parameters |= {"SCRATCH": Path(scratch).resolve(), "ABOVE_PACKAGE": PACKAGE.parent}
    options = [word for key, path in parameters.items() for word in ("-D", f"{key}={path}")]
    return ["/usr/bin/sandbox-exec", *options, "-p", MACOS_PROFILE + "\n".join(rules)]


def breaches(file: str, port: int) -> list[str]:
    """Run inside the confined process: what it can do with a file and a port of the grader's own."""
    found = []
    for mode, verb in ("rb", "read"), ("ab", "write to"):
        with suppress(OSError), open(file, mode):
            found.append(f"{verb} a file")
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=5):
        found.append("connect to a port")
    return found
