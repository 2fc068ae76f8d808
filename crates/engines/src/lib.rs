//! Engines: listeners and scripts that feed the event bus.
