"""Where `make tools` puts the real hosts and agent CLIs."""

import os
from pathlib import Path

# Outside the checkout, because hosts and agents run as users who may be unable to enter it.
TOOLS = Path(os.environ.get("GITAUDIT_TOOLS", "/var/tmp/gitaudit-tools"))
CONDA_BIN = TOOLS / "conda" / "bin"
TOOLCHAINS = TOOLS / "toolchains"
NODE_MODULES = TOOLS / "node" / "node_modules"
AGENTS_BIN = TOOLS / "agents" / "node_modules" / ".bin"
