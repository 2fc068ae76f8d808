//! Orchestration: states that run on the master and command the fleet.
