INSTRUCTION_SETS: tuple[str, ...]
SUPPORTED: tuple[str, ...]
