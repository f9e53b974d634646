"""Recipes: reading them, finding their steps, checking them, and telling when one has changed."""
