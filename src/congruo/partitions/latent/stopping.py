"""A team whose kernels end with the call, so that Ctrl-C need not wait for the other threads."""

from congruo._threads import Team

Flag = bytes | bytearray
NEVER = bytes(1)


class StoppingTeam(Team):
    """Its `stop` flag, which the kernels watch, is raised on leaving the `with` block."""

    def __init__(self, workers: int | None = None, progress: bool = False) -> None:
        super().__init__(workers, progress)
        self.stop = bytearray(1)

    def __exit__(self, *exception: object) -> None:
        self.stop[0] = 1
        super().__exit__(*exception)
