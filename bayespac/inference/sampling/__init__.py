"""NUTS with properly weighted starts: the kernel, the pilot, the chains and their health."""
