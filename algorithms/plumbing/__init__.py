"""What all algorithms share: declaring parameters, reading inputs and writing outputs."""
