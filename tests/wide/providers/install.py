"""The providers' packages, in a folder for PYTHONPATH."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.stack.services import CHECKOUT

PACKAGES = CHECKOUT / ".stack/providers"
# With these, no client looks for an identity or a service outside the test.
PROVIDERS = {
    "PYTHONPATH": str(PACKAGES),
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    "NO_GCE_CHECK": "true",
    "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
}


def install_providers():
    pins, installed = Path(__file__).with_name("requirements.txt"), PACKAGES / "requirements.txt"
    if not installed.exists() or installed.read_text() != pins.read_text():
        shutil.rmtree(PACKAGES, ignore_errors=True)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*install, "--target", PACKAGES, "-r", pins], check=True)
        shutil.copy(pins, installed)
