"""Prefect tasks: thin wrappers that hold preconditions, retries and resources."""
