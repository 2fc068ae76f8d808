//! Beacons: what a minion watches.
