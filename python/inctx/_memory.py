"""The memory's index, as a source."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

from inctx._errors import Error
from inctx._values import Cue, Note


class MemoryIndex:
    """Starts each context with the guide and the list of notes from `inctx memory index`."""

    def __init__(self, cwd: str | Path = ".") -> None:
        self._folder = Path(cwd).resolve()

    def __call__(self, cue: Cue) -> list[Note]:
        if cue.prompt is not None or cue.file is not None:
            return []
        program = shutil.which("inctx", path=sysconfig.get_path("scripts")) or "inctx"
        command = [program, "memory", "index"]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, encoding="utf-8", check=False)
        if done.returncode:
            raise Error(done.stderr.strip())
        return [Note("/memory/index", done.stdout)]
