"""Other wake word engines. Each runs in an environment of its own, so that only `host` may import Earmark."""
