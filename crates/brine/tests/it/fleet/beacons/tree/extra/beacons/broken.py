"""Always fails."""


def beacon(config: object) -> None:
    raise ValueError("out of order")
