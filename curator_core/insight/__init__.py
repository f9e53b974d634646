"""Answers from a recipe's sample or a run's ledger: what was removed, and why."""
