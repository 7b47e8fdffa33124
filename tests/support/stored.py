"""What users stored in each released format. `tests/data/format-N/` is never edited."""

import os
import shutil
from datetime import datetime

from support.workspace import ROOT

FORMAT_1 = ROOT / "tests/data/format-1"
# A killed run lasted until its log's last change, a time that git doesn't keep.
_LAST_WRITTEN = datetime.fromisoformat("2026-12-29T05:11:44Z").timestamp()


def restore_format_1(workspace, home):
    shutil.copytree(FORMAT_1 / "workspace", workspace.path, dirs_exist_ok=True)
    shutil.copytree(FORMAT_1 / "home", home, dirs_exist_ok=True)
    for log in home.rglob("*.jsonl"):
        os.utime(log, (_LAST_WRITTEN, _LAST_WRITTEN))
    return workspace
