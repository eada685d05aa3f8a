"""The reports of ensemble selection and reweighting."""
