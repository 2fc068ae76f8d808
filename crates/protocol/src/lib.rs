//! Ids and typed messages between Brine nodes.
