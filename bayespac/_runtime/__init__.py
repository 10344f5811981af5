"""Where the work runs: devices, processes and threads."""

from typing import Literal

DeviceChoice = Literal["auto", "cpu", "gpu"]
