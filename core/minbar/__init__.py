"""MinBAR (Rotllan-Puig and Traveset): the smallest calibration area that gives a good model."""

from .result import Search
from .search import search_buffers
from .settings import MinBar

__all__ = ["MinBar", "Search", "search_buffers"]
