"""The dependency parsers: two feature-based ones here, and two that need PyTorch in `neural`."""
