"""The reports of the XFEL commands."""
