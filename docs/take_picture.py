"""Take the README's picture of a report: `python docs/take_picture.py`. It needs Chromium."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    report = Path(folder, "report.html")
    subprocess.run(
        [sys.executable, "-m", "ruleproof", "check", "reference", "--report", report], cwd=folder, check=True
    )
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    flags = [
        "--headless",
        "--hide-scrollbars",
        "--window-size=1180,1456",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={Path(folder, 'profile')}",
        f"--screenshot={Path(__file__).resolve().with_name('report.png')}",
        *["--no-sandbox"] * is_root,
    ]
    subprocess.run(["chromium", *flags, report.as_uri()], check=True)
