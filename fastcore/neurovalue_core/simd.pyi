NAMES: tuple[str, ...]
AVAILABLE: tuple[str, ...]

def level() -> int: ...
