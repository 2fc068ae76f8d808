//! Relays jobs from a higher master to this one's minions.
