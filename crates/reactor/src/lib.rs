//! The reactor: what the master does when events happen.
