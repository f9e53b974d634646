"""Steps that shape the corpus as a whole: how much of it is written, and in which folders."""

from curator_core.shaping.partition import Partition as Partition
from curator_core.shaping.shares import Sample as Sample
from curator_core.shaping.shares import Split as Split
