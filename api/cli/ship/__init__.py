"""The commands that put keywords on a device."""
