//! Checks a user's password, and finds their groups.
