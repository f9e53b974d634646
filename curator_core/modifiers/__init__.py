"""Steps that rewrite documents. Every modifier defined in this folder can be imported from here."""

from curator_core.modules.discovery import steps_in_package
from curator_core.modules.document_modifier import DocumentModifier as DocumentModifier
from curator_core.modules.document_modifier import TextsModifier as TextsModifier

globals().update(steps_in_package(__name__))
