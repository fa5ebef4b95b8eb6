"""Compare two clusterings, and place data on a map. Each package lists its own public names."""

from congruo import analysis, components, concordance, partitions, scaling
from congruo._config import __version__, show_config
from congruo.analysis import *
from congruo.components import *
from congruo.concordance import *
from congruo.partitions import *
from congruo.scaling import *

__all__ = ["__version__", "show_config"]
__all__ += analysis.__all__
__all__ += components.__all__
__all__ += concordance.__all__
__all__ += partitions.__all__
__all__ += scaling.__all__
