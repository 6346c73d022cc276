"""How the set-up runs other programs. Their output goes to stderr: stdout is for results."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

# Words in pip's output, and what they mean. A lost connection also makes packages look absent.
PIP_FAILURES = {
    "No space left": "The disk is full. Free 3 GB, or 10 GB with an NVIDIA card, and try again.",
    "CERTIFICATE_VERIFY_FAILED": (
        "The connection to pypi.org is not trusted. Set PIP_CERT to the certificate of your "
        "network's proxy, and try again."
    ),
    "connection broken": "It needs the internet, once. Connect, and run this again to go on.",
    "timed out": "A download was interrupted. Run this again to go on.",
    "No matching distribution": (
        "That package has no ready-made build for this computer. The supported systems are "
        "listed in docs/deployment.md."
    ),
}


class SetupError(Exception):
    """Why the set-up cannot go on, and what to do about it."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def succeeds(*command: str | Path) -> bool:
    return not subprocess.call(command, stdout=sys.__stderr__)


def output_of(*command: str | Path) -> str | None:
    """What the command prints, or None if it is absent, fails or hangs."""
    try:
        printed = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=300)
    except (OSError, subprocess.SubprocessError):
        return None
    return printed.decode(errors="replace").strip()


def pip_install(python: Path, *arguments: str) -> None:
    """Install from wheels only, so that no compiler is ever needed."""
    command = [str(python), "-m", "pip", "install", "--only-binary", ":all:", *arguments]
    complaints = ""
    with subprocess.Popen(
        command, stdout=sys.__stderr__, stderr=subprocess.PIPE, text=True, errors="replace"
    ) as pip:
        for line in pip.stderr or ():
            say(line.rstrip())
            complaints += line
    if pip.returncode:
        causes = [cause for words, cause in PIP_FAILURES.items() if words in complaints]
        raise SetupError(" ".join(["The set-up failed, as shown above.", *causes[:1]]))


def apt_install(*packages: str) -> bool:
    """Run apt where that is allowed without asking for a password. Returns whether it worked."""
    if not shutil.which("apt-get") or not (os.geteuid() == 0 or shutil.which("sudo")):
        return False
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    output_of(*sudo, "apt-get", "update")
    return succeeds(
        *sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", *packages
    )
