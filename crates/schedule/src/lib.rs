//! The scheduler, on minions and masters.
