"""The contract that every step keeps, and the modules that combine and adapt steps."""
