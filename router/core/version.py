"""The version number. It has a module of its own, so that low layers need not import `router` itself."""

VERSION = "0.3.0"
