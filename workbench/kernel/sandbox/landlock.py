"""A launcher: `landlock.py RULES PROGRAM…` confines itself with Landlock, and becomes the program.

`RULES` is JSON: the paths that may be read, and those that may be changed. A process of its own does this,
since Landlock binds only the calling thread and what that starts.
"""

import json
import os
import sys

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/pts", "/dev/shm")


def main(rules: str, *argv: str) -> None:
    from py_landlock import AccessFs, Landlock

    readable, writable = json.loads(rules)
    read = AccessFs.READ_FILE | AccessFs.EXECUTE
    change_file = read | AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.IOCTL_DEV
    # Any folder may be listed: that is how Python finds a package.
    landlock = Landlock(strict=False).add_path_rule("/", access=AccessFs.READ_DIR)
    landlock.add_path_rule(*filter(os.path.exists, [*readable, "/dev", "/proc"]), access=read)
    for path in filter(os.path.exists, [*writable, *_DEVICES]):
        landlock.add_path_rule(path, access=~AccessFs(0) if os.path.isdir(path) else change_file)
    landlock.apply()
    os.execvp(argv[0], argv)


if __name__ == "__main__":
    main(*sys.argv[1:])
