//! Agentless mode.
