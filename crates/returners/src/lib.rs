//! Returners: other places for returns and events.
