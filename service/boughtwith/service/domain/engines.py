"""Where mining runs. `mine` offers the choice too, and need not load the settings for it."""

from typing import Literal

EngineName = Literal["local", "spark"]
