"""The reports of the RDC, PCS, PRE and chemical shift analyses."""
