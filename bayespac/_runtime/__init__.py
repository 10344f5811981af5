"""Where the work runs: devices, processes and threads."""
