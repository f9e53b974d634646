"""A run without its orchestration: what to do, doing one piece of it, and the output folder that records it."""
