"""What a reader is, and what makes a paid one safe."""
