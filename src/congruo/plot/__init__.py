"""Pictures of maps, components and partitions. Each function takes `ax=` and returns the axes that it drew on."""

from congruo._checks import import_extra

import_extra("matplotlib", "plot")

from congruo.plot.partitions import contingency, null_distribution  # noqa: E402

__all__ = ["contingency", "null_distribution"]
