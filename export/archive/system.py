"""The device that is being installed on: its folders, and the system's programs."""

import os
import pwd
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from signloop.edge.core.errors import InputError
from signloop.edge.device.layout import HOME, PROFILE, SERVICE_USER, STATE

GROUPS = ("video", "render")
PROGRAMS = ("groupadd", "useradd", "usermod", "ldconfig", "systemctl", "udevadm")


@dataclass(frozen=True)
class System:
    root: Path
    # If not, only files under `root` change: no user is added, no package installed and no service touched.
    is_live: bool
    user: str = SERVICE_USER

    def at(self, path: Path | str) -> Path:
        return self.root / Path(path).relative_to("/")

    @property
    def home(self) -> Path:
        return self.at(HOME)

    @property
    def state(self) -> Path:
        return self.at(STATE)

    @property
    def profile(self) -> Path:
        return self.at(PROFILE)

    def change(self, *command: str | Path) -> None:
        """Its output is shown, since a package may ask a question, as libk4a's does about its licence."""
        if self.is_live:
            run(command, capture_output=False)

    def add_user(self) -> None:
        for group in GROUPS:
            self.change("groupadd", "--system", "--force", group)
        try:
            pwd.getpwnam(self.user)
        except KeyError:
            where = ("--no-create-home", f"--home-dir={STATE}", "--shell=/usr/sbin/nologin")
            self.change("useradd", "--system", "--user-group", *where, self.user)
        self.change("usermod", "--append", f"--groups={','.join(GROUPS)}", self.user)

    def make_state(self) -> None:
        self.state.mkdir(parents=True, exist_ok=True)
        if self.is_live:
            user = pwd.getpwnam(self.user)
            os.chown(self.state, user.pw_uid, user.pw_gid)


def find_program(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin")


def run(command: tuple[str | Path, ...], capture_output: bool = True, **options: Any) -> str:
    """What the program printed. Raises InputError with its last words if it fails."""
    program = command[0] if isinstance(command[0], Path) else find_program(command[0]) or command[0]
    done = subprocess.run(
        [program, *command[1:]], capture_output=capture_output, text=True, errors="replace", **options
    )
    if done.returncode:
        said = " ".join(f"{done.stdout or ''} {done.stderr or ''}".split())[-800:]
        cause = said or f"it ended with status {done.returncode}"
        raise InputError(Path(command[0]).name, cause, "Put that right, and run the installer again.")
    return done.stdout or ""
