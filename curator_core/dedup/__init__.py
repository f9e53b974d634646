"""Steps that remove what a corpus repeats, or shares with a benchmark."""

from curator_core.dedup.decontaminate import Decontaminate
from curator_core.dedup.exact import ExactDuplicates
from curator_core.dedup.fuzzy import FuzzyDuplicates
from curator_core.dedup.repeated_lines import RepeatedLineRemover

__all__ = ["Decontaminate", "ExactDuplicates", "FuzzyDuplicates", "RepeatedLineRemover"]
