"""What a protein's sequence says about it: mass, hydropathy and disorder."""
