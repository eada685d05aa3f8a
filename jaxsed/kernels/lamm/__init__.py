"""The Lamm equation, solved by boundary integrals. docs/lamm.md explains the method."""
