"""The report of an isotherm fit."""
