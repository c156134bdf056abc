"""The release, for the layers that cannot import the package's top."""

VERSION = "0.2.0"
