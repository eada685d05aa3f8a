"""The reports of the cryo-EM analyses."""
