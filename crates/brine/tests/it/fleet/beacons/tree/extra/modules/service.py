"""Services that run while a file of their name exists."""

import os


def status(name: str) -> bool:
    is_running = os.path.exists(f"ROOT/running/{name}")
    open(f"ROOT/{name}.asked", "w").close()
    return is_running
