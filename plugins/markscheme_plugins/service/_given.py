"""What the app gives to a handler's parameters `kernel` and `live`."""

from litestar.di import NamedDependency

import markscheme as ms

from ._live import LiveRuns

Kernel = NamedDependency[ms.Kernel]
Live = NamedDependency[LiveRuns]
