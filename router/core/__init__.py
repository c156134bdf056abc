"""What every layer shares: errors, arrays, geometry, units, files, threads and progress."""
