"""What a reader is, the local engines, and the wrappers that make a paid reader safe."""
