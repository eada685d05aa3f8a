"""RDC, PCS, PRE and chemical shift data, against one structure or a pool."""
