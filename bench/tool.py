"""Running the lakeplan binary."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Lakeplan:
    binary: Path

    def __call__(self, *arguments: object) -> Any:
        command = [str(self.binary.resolve()), *map(str, arguments), "--json"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def linked_copy(source: Path, copy: Path) -> Path:
    """A Delta table's files never change, so a copy can share them."""
    shutil.rmtree(copy, ignore_errors=True)
    return shutil.copytree(source, copy, copy_function=os.link)
