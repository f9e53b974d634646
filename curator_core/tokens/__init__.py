"""Turning the kept documents into a trainer's input."""

from curator_core.tokens.step import WriteTokens as WriteTokens
