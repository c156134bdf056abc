"""What every layer shares: errors, geometry, kernels and the prepared file."""
