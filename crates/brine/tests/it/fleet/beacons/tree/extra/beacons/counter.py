"""Reports from its third call on."""

__context__: dict[str, int] = {}
__grains__: dict[str, object] = {}


def validate(config: object) -> tuple[bool, str]:
    return isinstance(config, list), "It must be a list"


def beacon(config: list[dict[str, object]]) -> list[dict[str, object]]:
    calls = __context__["counter.calls"] = min(__context__.get("counter.calls", 0) + 1, 3)
    event = {"tag": "tick", "calls": calls, "config": config, "kernel": __grains__["kernel"]}
    return [event] if calls == 3 else []
