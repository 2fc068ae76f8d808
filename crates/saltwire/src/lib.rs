//! Salt's own protocol, towards Salt's masters and minions.
