"""Steps that remove documents. Every filter defined in this folder can be imported from here."""

from curator_core.modules.discovery import steps_in_package
from curator_core.modules.document_filter import DocumentFilter as DocumentFilter
from curator_core.modules.document_filter import RangeFilter as RangeFilter

globals().update(steps_in_package(__name__))
