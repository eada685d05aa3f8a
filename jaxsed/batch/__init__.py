"""Many jobs on many devices and machines."""
