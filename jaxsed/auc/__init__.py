"""What the velocity and equilibrium workflows share."""
